import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import bnkit
from bnkit.runtime.compiling import Kernel

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["never", "always"], ids=["interpreted", "compiled"])
def both_speeds(request, monkeypatch):
    monkeypatch.setattr(Kernel, "mode", request.param)


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(Kernel, "mode", "always")


@pytest.fixture
def corpus():
    if not os.environ.get("BNKIT_CORPUS"):
        pytest.skip("BNKIT_CORPUS is not set")
    return Path(os.environ["BNKIT_CORPUS"])


@pytest.fixture
def small_chunks(monkeypatch):
    """Many chunks from few rows, with every kept chunk on disk."""
    for module in ("frames", "delimited", "columnar"):
        monkeypatch.setattr(f"bnkit.data.{module}.rows_in_a_chunk", lambda columns: 97)
    monkeypatch.setattr("bnkit.data.delimited._BLOCK_BYTES", 2000)
    monkeypatch.setattr("bnkit.data.streams._MOST_BYTES_IN_MEMORY", 0)


@pytest.fixture(autouse=True)
def default_limits():
    yield
    bnkit.set_time_limit(None)
    bnkit.set_memory_limit(None)

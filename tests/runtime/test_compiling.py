import os
import re
import subprocess
import sys
from pathlib import Path

from oracle import STANDARD

import bnkit
from bnkit.runtime.compiling import KERNEL_FOLDERS

PACKAGE = Path(bnkit.__file__).parent


def test_the_cache_key_covers_every_file_that_is_compiled():
    compiled = re.compile(r"^@(\w*[kK]ernel\w*|allocating|in_place|inlined)\b", re.MULTILINE)
    files = [path for path in PACKAGE.rglob("*.py") if compiled.search(path.read_text("utf-8"))]
    folders = [PACKAGE / name for name in KERNEL_FOLDERS]
    assert files and all(folder.is_dir() for folder in folders)
    assert [path for path in files if not any(map(path.is_relative_to, folders))] == []


def compiled_by(script, cache):
    """The names of the kernels that are on disk once a new process has run the script."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "BNKIT_COMPILE": "auto"}
    subprocess.run([sys.executable, "-c", f"import bnkit\n{script}"], env=environment, check=True)
    return {re.search(r"\.(\w+)_[0-9a-f]{12}-", path.name)[1] for path in cache.rglob("*.nbi")}


def test_a_small_job_compiles_nothing_and_a_large_query_not_the_planner(tmp_path):
    assert compiled_by("bnkit.example('titanic').marginals({'sex': 'male'})", tmp_path) == set()
    query = f"net = bnkit.load({str(STANDARD / 'barley.bif.gz')!r})\n"
    query += "net.query('protein', {'udb': net['udb'].states[0]})"
    assert compiled_by(query, tmp_path) == {"_answer_by_plan"}


def test_warming_up_leaves_no_kernel_to_compile():
    script = """
import gc, bnkit
from bnkit.runtime.compiling import Kernel
bnkit.warm_up()
print([k._function for k in gc.get_objects() if type(k) is Kernel and not k.compiled])"""
    assert subprocess.check_output([sys.executable, "-W", "error", "-c", script]).strip() == b"[]"

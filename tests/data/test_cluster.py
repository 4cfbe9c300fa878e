import os
import signal

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_tables

import bnkit

distributed = pytest.importorskip("distributed")
dataframe = pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")

NET = bnkit.loads("""
learn: {max_iterations: 6}
nodes:
  smoke:
  bronc: {parents: smoke}
  dose: {parents: smoke, bins: {quantiles: 3}}
  dysp: {parents: [bronc, dose]}
""")


def test_a_cluster_gives_the_same_tables_even_when_a_worker_is_lost(tmp_path):
    random = np.random.default_rng(0)
    rows = (
        bnkit.example("asia").sample(3000, seed=0).astype(str).assign(dose=random.normal(size=3000))
    )
    rows = rows.mask(random.random(rows.shape) < 0.2)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    expected = NET.fit(rows)
    assert_same_tables(NET.fit(tmp_path / "rows.csv"), expected, 1e-12)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        frame = dataframe.from_pandas(rows, npartitions=5)
        assert_same_tables(NET.fit(frame), expected, 1e-12)
        pd.testing.assert_frame_equal(
            expected.predict_proba(frame, "dysp").compute(), expected.predict_proba(rows, "dysp")
        )
        pd.testing.assert_series_equal(
            expected.log_likelihood(frame).compute(), expected.log_likelihood(rows)
        )
        assert (
            expected.predict(frame, "dysp").compute().tolist()
            == expected.predict(rows, "dysp").tolist()
        )

        lost = []

        def lose_a_worker(task, done, total):
            if task == "EM iterations" and done == 2:
                holdings = client.has_what()
                busiest = max(holdings, key=lambda worker: len(holdings[worker]))
                lost.append(len(holdings[busiest]))
                os.kill(client.run(os.getpid)[busiest], signal.SIGKILL)

        with bnkit.watch_progress(lose_a_worker):
            assert_same_tables(NET.fit(frame), expected, 1e-12)
        assert lost[0] > 0

"""A Dask scheduler on this machine that goes away."""

import threading

import pytest
from distributed import Client, LocalCluster

from coolerdiff.engine.jobs import Job, open_runner
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.errors import CoolerdiffError


@pytest.mark.slow
def test_a_lost_scheduler_is_named(tmp_path):
    options = {"n_workers": 0, "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    jobs = [Job(Key("sum"), "a sum", sum, ([1, 2],))]
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster.scheduler_address, timeout=2) as client,
        open_runner(Scratch(tmp_path), 1, 1, client) as runner,
    ):
        closing = threading.Timer(0.5, cluster.close)
        closing.start()
        for _ in range(2):  # While a job waits, and before one is sent.
            with pytest.raises(CoolerdiffError, match="the Dask scheduler was lost"):
                runner.run("Adding", jobs)
            closing.join()

"""A real Dask scheduler and two worker processes on this machine."""

import os
import signal
import threading
import time

import pytest
from distributed import Client, LocalCluster
from maps import contents
from support import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_same_result(client, pair, result, tmp_path):
    run(
        "compare",
        *pair,
        "-r",
        "10kb,20kb",
        "-o",
        tmp_path / "out",
        "--scheduler",
        client.scheduler.address,
    )
    assert contents(tmp_path / "out") == contents(result)


def test_also_when_a_busy_worker_is_killed(client, pair, result, tmp_path, compare):
    pids, killed = client.run(os.getpid), []

    def kill():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            for worker, tasks in client.processing().items():
                if tasks and not killed:
                    os.kill(pids[worker], signal.SIGKILL)
                    killed.append(worker)

    killer = threading.Thread(target=kill)
    killer.start()
    again = compare(*pair, resolutions="10kb,20kb", scheduler=client)
    killer.join()
    assert killed
    assert contents(again) == contents(result)

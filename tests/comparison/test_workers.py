"""Sharing out work: threads within a job, jobs among workers, and the disk that they fill."""

import threading
import time
import weakref
from concurrent.futures import CancelledError

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coolerdiff import CoolerdiffError
from coolerdiff.engine.jobs import Job, open_runner, share_cores
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.engine.threads import Crew, spread, together

PATIENCE = 60


def in_crew(size, function):
    with Crew(size) as crew:
        return crew.submit(function).result(PATIENCE)


@given(st.integers(1, 4), st.lists(st.integers(0, 9), max_size=20), st.integers(0, 5))
def test_spread_is_map_also_when_nested(size, lengths, ahead):
    def squares(n):
        return list(spread(lambda k: k * k, range(n), ahead))

    expected = [[k * k for k in range(n)] for n in lengths]
    assert in_crew(size, lambda: list(spread(squares, lengths, ahead))) == expected
    assert list(spread(squares, lengths, ahead)) == expected


def test_all_threads_of_a_crew_work_at_once():
    meeting, met = threading.Barrier(3, timeout=PATIENCE), []
    in_crew(3, lambda: together([lambda: met.append(meeting.wait())] * 3))
    assert sorted(met) == [0, 1, 2]


def test_spread_raises_the_first_error_and_leaves_nothing_running():
    begun, ended = [], []

    def work(k):
        begun.append(k)
        time.sleep(0.02 if k in (3, 5) else 0)
        ended.append(k)
        if k >= 3:
            raise ValueError(k)

    def run():
        with pytest.raises(ValueError, match="3"):
            list(spread(work, range(1000)))
        return len(begun) - len(ended)

    assert in_crew(3, run) == 0
    assert len(begun) < 20


def test_a_busy_crew_keeps_no_item_that_is_done():
    class Item:
        pass

    def run():
        alive = weakref.WeakSet()
        items = (alive.add(item := Item()) or item for _ in range(100))
        return max(len(alive) for _ in spread(lambda item: item, items))

    assert in_crew(1, run) < 10


def test_a_crew_that_is_left_stops_its_work():
    started = threading.Event()
    with Crew(2) as crew:
        endless = crew.submit(lambda: any(spread(lambda _: started.set(), range(10**12))))
        assert started.wait(PATIENCE)
    with pytest.raises((CancelledError, RuntimeError)):
        endless.result(0)


@pytest.mark.parametrize(
    ("nproc", "sizes", "expected"),
    [
        (1, [84, 16], (1, 1)),
        (2, [84, 16], (1, 2)),
        (2, [50, 50], (2, 1)),
        (8, [8] + [4] * 23, (8, 1)),
        (32, [8] + [4] * 23, (10, 3)),
        (4, [0, 0], (4, 1)),
    ],
)
def test_threads_are_used_where_one_job_would_hold_up_the_rest(nproc, sizes, expected):
    assert share_cores(nproc, sizes) == expected


def test_an_idle_worker_begins_an_expected_job_which_is_not_redone(tmp_path):
    begun, calls = threading.Event(), []

    def later():
        calls.append(begun.set())
        raise ValueError("planted")

    expected = Job(Key("later"), "the later job", later, ())
    with open_runner(Scratch(tmp_path), 1, 2, None) as runner:
        runner.expect([expected])
        assert runner.run("Now", [Job(Key("now"), "", begun.wait, (PATIENCE,))]) == [True]
        with pytest.raises(CoolerdiffError, match=r"the later job: .*planted"):
            runner.run("Later", [expected])
    assert len(calls) == 1


@pytest.mark.slow
def test_the_stated_disk_space_covers_the_result(pair, compare, monkeypatch):
    monkeypatch.setattr("coolerdiff.plan.space._FIXED", 0)
    stated = []
    monkeypatch.setattr(
        "coolerdiff.comparison.pipeline.require_space", lambda _, n: stated.append(n)
    )
    result = compare(*pair, resolutions="10kb,20kb")
    written = sum(path.stat().st_size for path in result.path.rglob("*.mcool"))
    assert written < stated[0] < 4 * written

"""Running units of work: in this process, in a pool of threads or processes, or on Dask."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from coolerdiff.engine.progress import track
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.engine.threads import Crew, uninterrupted
from coolerdiff.errors import CoolerdiffError, InputError, describe, require

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 15
# A Dask client that has lost its scheduler cancels what it sent, and takes no more.
_LOST = ("CancelledError", "FutureCancelledError", "ClosedClientError", "CommClosedError")


@dataclass(frozen=True)
class Job:
    """A call whose result is kept under ``key``. It may be run again after a failure.

    ``label`` names it in errors, and jobs of larger ``size`` start first. The scratch files that it
    ``consumes`` are deleted once its result is kept.
    """

    key: Key
    label: str
    function: Callable[..., Any]
    args: tuple
    size: float = 0
    consumes: Sequence[Key] = ()


@dataclass
class Runner:
    """The ``executor`` has so many ``workers``, if that is known, and each gives its job so many
    ``threads``. Without one, jobs run in the calling thread.
    """

    scratch: Scratch
    executor: Executor | None
    workers: int = 0
    threads: int = 1
    _waiting: dict[Key, Job] = field(default_factory=dict)
    _begun: dict[Key, tuple[Job, Future]] = field(default_factory=dict)

    def expect(self, jobs: Iterable[Job]) -> None:
        """Let idle workers begin these jobs, which a later :meth:`run` will ask for."""
        self._waiting = {job.key: job for job in jobs if not self.scratch.path(job.key).exists()}

    def run(self, description: str, jobs: Sequence[Job]) -> list[Any]:
        """The results of ``jobs``, in order. Those that an earlier run finished are not redone."""
        todo = [job for job in jobs if not self.scratch.path(job.key).exists()]
        todo.sort(key=lambda job: -job.size)
        started = time.perf_counter()
        # Threaded BLAS would make the last digits depend on the machine's load and size.
        with threadpool_limits(1):
            if self.executor is None:
                for job in track(todo, description):
                    _execute(job, self.scratch)
            else:
                self._distribute(self.executor, description, todo)
                self.scratch.wait_for(job.key for job in todo)
        seconds = time.perf_counter() - started
        logger.debug("%s: %d of %d jobs in %.2f s", description, len(todo), len(jobs), seconds)
        return [self.scratch.load(job.key) for job in jobs]

    def without_threads(self) -> "Runner":
        """For jobs that must not run side by side in one process."""
        return Runner(self.scratch, None) if isinstance(self.executor, Crew) else self

    def attempt(self, description: str, jobs: Sequence[Job]) -> list[str]:
        """Run jobs that may fail without ending the run, and return the causes."""
        wrapped = [replace(job, function=_cause_of_failure, args=(job,)) for job in jobs]
        try:
            return list(filter(None, self.run(description, wrapped)))
        except CoolerdiffError as error:  # A worker died, or the scheduler.
            return [str(error)]

    def _distribute(self, executor: Executor, description: str, jobs: list[Job]) -> None:
        try:
            futures = [self._submit(executor, job) for job in jobs]
            for future in track(self._finishing(executor, futures), description, len(futures)):
                future.result()
        except Exception as error:
            if type(error).__name__ in _LOST:
                raise CoolerdiffError(
                    "the Dask scheduler was lost, or it cancelled the work; see that it is "
                    "running, and run again"
                ) from error
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                raise
            present = self.scratch.names()
            known = [*jobs, *(job for job, _ in self._begun.values())]
            busy = dict.fromkeys(job.label for job in known if job.key.of("busy").name in present)
            raise CoolerdiffError(
                f"a worker died while working on {' or '.join(busy) or 'nothing yet'}; "
                "if memory ran out, use fewer cores"
            ) from error

    def _finishing(self, executor: Executor, futures: list[Future]) -> Iterator[Future]:
        """The ``futures`` as they finish. Meanwhile, expected jobs keep all workers busy."""
        left = set(futures)
        while left:
            busy = left | {future for _, future in self._begun.values() if not future.done()}
            while self._waiting and len(busy) < self.workers:
                job = self._waiting[next(iter(self._waiting))]
                future = self._submit(executor, job)
                self._begun[job.key] = job, future
                busy.add(future)
            done = left & wait(busy, return_when=FIRST_COMPLETED).done
            left -= done
            yield from done

    def _submit(self, executor: Executor, job: Job) -> Future:
        if job.key in self._begun:
            return self._begun.pop(job.key)[1]
        self._waiting.pop(job.key, None)
        work = _execute if isinstance(executor, Crew) else partial(_work, threads=self.threads)
        # Workers start here, and Ctrl-C must not hit them while they import.
        with uninterrupted():
            return executor.submit(work, job, self.scratch)


def share_cores(nproc: int, sizes: Sequence[int]) -> tuple[int, int]:
    """The number of processes, and of threads in each, for jobs of these ``sizes``.

    Processes never wait for one another, but only threads can share the largest job.
    """
    wanted = round(nproc * max(sizes) / max(sum(sizes), 1))
    processes = nproc // max(wanted, 1)
    return processes, nproc // processes


@contextmanager
def open_runner(scratch: Scratch, processes: int, threads: int, scheduler: Any) -> Iterator[Runner]:
    """``scheduler`` is a Dask client or address, or None."""
    if isinstance(scheduler, str):
        with _connect(scheduler) as client, open_runner(scratch, 1, 1, client) as runner:
            yield runner
    elif scheduler is not None:
        cluster = scheduler.get_executor(pure=False)
        try:
            yield Runner(scratch, cluster)
        finally:
            if scheduler.status == "running":
                cluster.shutdown(wait=False)
    elif processes > 1:
        # Unlike multiprocessing, loky needs no __main__ guard in the user's script.
        import loky

        # loky would take a worker that has grown by 300 MB for a leaking one, and replace it.
        env = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
        pool = loky.ProcessPoolExecutor(
            processes, initializer=_follow, initargs=(os.getpid(),), env=env
        )
        try:
            yield Runner(scratch, pool, processes, threads)
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
        pool.shutdown()
    elif threads > 1:
        with Crew(threads) as crew:
            yield Runner(scratch, crew, threads)
    else:
        yield Runner(scratch, None)


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    distributed = require("distributed", "--scheduler", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}") from error
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)  # It would repeat our own message, with tracebacks.
    try:
        with client:
            yield client
    finally:
        log.setLevel(level)


def _work(job: Job, scratch: Scratch, threads: int) -> None:
    """Do a job in another process."""
    with threadpool_limits(1):
        if threads == 1:
            return _execute(job, scratch)
        with Crew(threads) as crew:
            return crew.submit(_execute, job, scratch).result()


def _execute(job: Job, scratch: Scratch) -> None:
    if scratch.path(job.key).exists():  # A cluster repeats a job whose worker it lost.
        return
    busy = scratch.path(job.key.of("busy"))
    try:
        busy.touch()
        scratch.save(job.key, job.function(*job.args))
        scratch.delete(job.consumes)
        busy.unlink()
    except Exception as error:
        kind = InputError if isinstance(error, InputError) else CoolerdiffError
        raise kind(f"{job.label}: {describe(error)}") from error


def _cause_of_failure(job: Job) -> str | None:
    try:
        job.function(*job.args)
    except Exception as error:
        logger.debug("%s failed", job.label, exc_info=True)
        return f"{job.label}: {describe(error)}"
    return None


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

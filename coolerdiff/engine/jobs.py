"""Running units of work: in this process, in a pool of processes, or on a Dask cluster."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits

from coolerdiff.engine.progress import track
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.errors import CoolerdiffError, InputError, describe, require

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Job:
    """A call whose result is kept under ``key``. It may be run again after a failure.

    ``label`` names it in errors, and jobs of larger ``size`` start first. The scratch files that it
    ``spends`` are deleted once its result is kept.
    """

    key: Key
    label: str
    function: Callable[..., Any]
    args: tuple
    size: float = 0
    spends: Sequence[Key] = ()


@dataclass(frozen=True)
class Runner:
    scratch: Scratch
    executor: Executor | None

    def run(self, description: str, jobs: Sequence[Job]) -> list[Any]:
        """The results of ``jobs``, in order. Those that an earlier run finished are not redone."""
        todo = [job for job in jobs if not self.scratch.path(job.key).exists()]
        todo.sort(key=lambda job: -job.size)
        started = time.perf_counter()
        if self.executor is None:
            for job in track(todo, description):
                _execute(job, self.scratch)
        else:
            self._distribute(self.executor, description, todo)
            self.scratch.wait_for(job.key for job in todo)
        seconds = time.perf_counter() - started
        logger.debug("%s: %d of %d jobs in %.2f s", description, len(todo), len(jobs), seconds)
        return [self.scratch.load(job.key) for job in jobs]

    def attempt(self, description: str, jobs: Sequence[Job]) -> list[str]:
        """Run jobs that may fail without ending the run, and return the causes."""
        wrapped = [replace(job, function=_cause_of_failure, args=(job,)) for job in jobs]
        try:
            return list(filter(None, self.run(description, wrapped)))
        except CoolerdiffError as error:  # A worker died.
            return [str(error)]

    def _distribute(self, executor: Executor, description: str, jobs: list[Job]) -> None:
        try:
            # Workers start here and inherit the mask, so Ctrl-C cannot hit them while they import.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                futures = [executor.submit(_execute, job, self.scratch) for job in jobs]
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            for future in track(as_completed(futures), description, len(futures)):
                future.result()
        except Exception as error:
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                raise
            present = self.scratch.names()
            busy = [job.label for job in jobs if job.key.of("busy").name in present]
            raise CoolerdiffError(
                f"a worker died while working on {' or '.join(busy) or 'nothing yet'}; "
                "if memory ran out, use fewer processes"
            ) from error


@contextmanager
def open_executor(nproc: int, scheduler: Any) -> Iterator[Executor | None]:
    """``scheduler`` is a Dask client or address. None stands for the calling process."""
    if isinstance(scheduler, str):
        with _connect(scheduler) as client, open_executor(nproc, client) as executor:
            yield executor
    elif scheduler is not None:
        cluster = scheduler.get_executor(pure=False)
        try:
            yield cluster
        finally:
            cluster.shutdown(wait=False)
    elif nproc > 1:
        # Unlike multiprocessing, loky needs no __main__ guard in the user's script.
        import loky

        pool = loky.ProcessPoolExecutor(nproc, initializer=_follow, initargs=(os.getpid(),))
        try:
            yield pool
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
        pool.shutdown()
    else:
        yield None


def _connect(address: str) -> Any:
    distributed = require("distributed", "--scheduler", "dask")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}") from error


def _execute(job: Job, scratch: Scratch) -> None:
    if scratch.path(job.key).exists():  # A cluster repeats a job whose worker it lost.
        return
    busy = scratch.path(job.key.of("busy"))
    try:
        busy.touch()
        # Threaded BLAS would make the last digits depend on the machine's load and size.
        with threadpool_limits(1):
            scratch.save(job.key, job.function(*job.args))
        scratch.delete(job.spends)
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

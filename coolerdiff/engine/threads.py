"""Threads that share the work on a chromosome. The kernels and the compressors release the GIL."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
# A call and the future of its result, until a thread takes them out. The crew's queue may hold
# the list for long after that, so it must be left empty.
_Offer = list[tuple[Callable[[], Any], Future]]

_here = threading.local()


class Crew(ThreadPoolExecutor):
    """A pool whose idle threads help the busy ones, wherever those call :func:`spread`."""

    def __init__(self, size: int) -> None:
        super().__init__(size, initializer=setattr, initargs=(_here, "crew", self))
        self.size, self.stopped = size, False

    def __exit__(self, *_: Any) -> None:
        # No thread may still write when the run's folder is removed.
        with uninterrupted():
            self.stopped = True
            self.shutdown(cancel_futures=True)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C waits for the end of the block. Workers that start in it never get one."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def checkpoint() -> None:
    """End this thread's job if its crew was stopped, by an error elsewhere or by Ctrl-C."""
    if (crew := getattr(_here, "crew", None)) and crew.stopped:
        raise CancelledError


def spread(function: Callable[[T], R], items: Iterable[T], ahead: int = 0) -> Iterator[R]:
    """``map``, with the help of this thread's crew if it has one.

    Up to ``ahead`` items are begun before their turn; by default, two for each thread.
    """
    crew, rest = getattr(_here, "crew", None), iter(items)
    first = list(islice(rest, 2)) if crew else []
    rest = chain(first, rest)
    if crew is None or len(first) < 2:
        checkpoint()
        yield from map(function, rest)
        return
    window = deque[tuple[_Offer, Future[R]]]()
    try:
        while True:
            for item in islice(rest, (ahead or 2 * crew.size) - len(window)):
                future = Future[R]()
                window.append(([(partial(function, item), future)], future))
                crew.submit(_take, window[-1][0])
            if not window:
                return
            # A thread waits only for work that is under way, so nested calls cannot block.
            for offer, _ in window:
                checkpoint()
                if window[0][1].done():
                    break
                _take(offer)
            yield window.popleft()[1].result()
    finally:
        # What the items use, such as an open file, may be closed once this has returned.
        wait([future for _, future in window if not future.cancel()])


def together(calls: Iterable[Callable[[], None]]) -> None:
    """Make calls that do not depend on one another."""
    calls = list(calls)
    deque(spread(lambda call: call(), calls, len(calls)), maxlen=0)


def _take(offer: _Offer) -> None:
    """Make the call, unless another thread has taken it or it is no longer wanted."""
    try:
        call, future = offer.pop()
    except IndexError:
        return
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:  # It is raised in its turn, as ``map`` would.
            future.set_exception(error)

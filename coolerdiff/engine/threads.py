"""Threads that share the work on a chromosome. The kernels and the compressors release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_here = threading.local()


class Crew(ThreadPoolExecutor):
    """A pool whose idle threads help the busy ones, wherever those call :func:`spread`."""

    def __init__(self, size: int) -> None:
        super().__init__(size, initializer=setattr, initargs=(_here, "crew", self))
        self.size, self.stopped = size, False

    def __exit__(self, *_: Any) -> None:
        # After an error or Ctrl-C, the work in hand ends at its next item.
        self.stopped = True
        self.shutdown(cancel_futures=True)


def spread(function: Callable[[T], R], items: Iterable[T], ahead: int = 0) -> Iterator[R]:
    """``map``, with the help of this thread's crew if it has one.

    Up to ``ahead`` items are begun before their turn; by default, two for each thread.
    """
    crew, rest = getattr(_here, "crew", None), iter(items)
    first = list(islice(rest, 2)) if crew else []
    if crew is None or len(first) < 2:
        for item in chain(first, rest):
            if crew and crew.stopped:
                raise CancelledError
            yield function(item)
        return
    rest, window = chain(first, rest), deque[tuple[T, Future[R]]]()
    try:
        while True:
            room = (ahead or 2 * crew.size) - len(window)
            window.extend((item, crew.submit(function, item)) for item in islice(rest, room))
            if not window:
                return
            _lend_a_hand(function, window, crew)
            yield window.popleft()[1].result()
    finally:
        # What the items use, such as an open file, may be closed once this has returned.
        wait([future for _, future in window if not future.cancel()])


def together(calls: Iterable[Callable[[], None]]) -> None:
    """Make calls that do not depend on one another."""
    calls = list(calls)
    deque(spread(lambda call: call(), calls, len(calls)), maxlen=0)


def _lend_a_hand(
    function: Callable[[T], R], window: deque[tuple[T, Future[R]]], crew: Crew
) -> None:
    """Until the first item is done, take back those that no thread has begun, and do them.

    A thread thus waits only for work that is under way, so nested calls cannot block each other.
    """
    for index, (item, future) in enumerate(list(window)):
        if crew.stopped:
            raise CancelledError
        if window[0][1].done():
            return
        if future.cancel():
            done: Future[R] = Future()
            try:
                done.set_result(function(item))
            except Exception as error:  # It is raised in its turn, as ``map`` would.
                done.set_exception(error)
            window[index] = item, done

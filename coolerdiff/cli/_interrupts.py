"""One Ctrl-C ends a command, whenever it comes, and without a traceback."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_RETRY_SECONDS = 0.02


@contextmanager
def orderly_interrupts() -> Iterator[None]:
    """An interrupt is put off while a module is imported, and repeated if Python drops it.

    Extension modules turn one into an ImportError, which libraries catch. In a finalizer or a
    callback, Python prints it and goes on.
    """
    interrupted = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        interrupted = True
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if frame is None:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)

    def dropped(report: Any) -> None:
        if report.exc_type is KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)
        elif not interrupted:
            sys.__unraisablehook__(report)

    # A background job inherits the signal as ignored.
    if handled := signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGALRM, interrupt)
        sys.unraisablehook = dropped
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        yield
    except BaseException as error:
        waiting, _ = signal.setitimer(signal.ITIMER_REAL, 0)
        if interrupted and (waiting or not isinstance(error, SystemExit)):
            raise SystemExit("\nAborted!") from None
        raise
    finally:
        if handled:
            signal.signal(signal.SIGINT, signal.SIG_DFL)

"""One run at a time in a folder, also on file systems without locks."""

import errno
import fcntl
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from coolerdiff.errors import CoolerdiffError

# What flock answers on Lustre without its flock option, and on NFS without a lock daemon. The
# last is the Linux kernel's own ENOTSUPP.
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, 524}
# NFS may show a file's time a minute late.
_BEAT_SECONDS, _SILENT_SECONDS = 10, 120


@contextmanager
def locked(folder: Path, target: Path) -> Iterator[None]:
    """Hold ``folder``, in which ``target`` is built. The lock leaves nothing in it."""
    path, busy = folder / "lock", f"another coolerdiff run is writing {target}"
    with path.open("a") as file, ExitStack() as stack:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A run that has just ended unlinks its lock; holding that one would exclude nobody.
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise CoolerdiffError(busy)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES, errno.ENOENT, errno.ESTALE):
                raise CoolerdiffError(busy) from None
            if error.errno not in _NO_LOCKS:
                raise
            stack.enter_context(_claimed(folder / "owner", busy))
        stack.callback(path.unlink, missing_ok=True)
        yield


@contextmanager
def _claimed(path: Path, busy: str) -> Iterator[None]:
    """In place of a lock, a file that names its owner and is touched while the owner lives."""
    if _abandoned(path):
        path.unlink(missing_ok=True)
    try:
        with path.open("x") as file:
            file.write(f"{socket.gethostname()} {os.getpid()}")
    except FileExistsError:
        raise CoolerdiffError(f"{busy}; if it was killed, try again in two minutes") from None
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_SECONDS):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        path.unlink(missing_ok=True)


def _abandoned(path: Path) -> bool:
    try:
        host, _, pid = path.read_text().rpartition(" ")
        silent = time.time() - path.stat().st_mtime > _SILENT_SECONDS
    except FileNotFoundError:
        return False
    return silent or (host == socket.gethostname() and not psutil.pid_exists(int(pid or 0)))

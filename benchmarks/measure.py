"""Running a command, and measuring the whole of its process tree."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

COOLERDIFF = (sys.executable, "-m", "coolerdiff")


@dataclass(frozen=True)
class Cost:
    """``memory`` is the peak of the largest process, and ``disk`` that of the watched folder."""

    cpu: float
    wall: float
    memory: int
    disk: int
    log: str

    def __str__(self) -> str:
        return f"{self.cpu:.1f} CPU s, {self.wall:.1f} s wall, {self.memory / 1e9:.2f} GB"


def measure(*command: object, watch: Path | None = None) -> Cost:
    peak, done = 0, threading.Event()

    def follow() -> None:
        nonlocal peak
        while watch and not done.wait(0.5):
            peak = max(peak, disk_use(watch))

    watcher = threading.Thread(target=follow)
    watcher.start()
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    ) as process:
        log = process.stdout.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    done.set()
    watcher.join()
    if process.returncode:
        sys.exit(f"{command} failed:\n{log}")
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, wall, memory, peak, log)


def python(function: str, *args: object, **options: object) -> Cost:
    """A call of one of coolerdiff's functions, in a new interpreter."""
    args, options = json.loads(json.dumps([args, options], default=str))
    call = f"import coolerdiff; coolerdiff.{function}(*{args}, **{options})"
    return measure(sys.executable, "-c", call)


def apart(function: Callable[..., None], *args: object) -> None:
    """Call it in another process. The peak memory of a later child would count this one's."""
    with ProcessPoolExecutor(1) as executor:
        executor.submit(function, *args).result()


def disk_use(folder: Path) -> int:
    sizes = {}
    with suppress(FileNotFoundError):  # The run moves files while they are counted.
        for path in folder.rglob("*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())

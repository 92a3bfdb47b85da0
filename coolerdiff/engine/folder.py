"""Output folders and files that appear whole or not at all.

Work happens in a hidden, locked sibling of the target and ends with a rename.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from coolerdiff.errors import CoolerdiffError, InputError

PathLike = str | os.PathLike[str]

MANIFEST = ".coolerdiff.json"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db"}


@dataclass(frozen=True)
class Stage:
    """``path`` becomes the output. ``scratch`` is on the same disk, and is thrown away."""

    path: Path
    scratch: Path


@contextmanager
def staged_folder(
    target: PathLike,
    *,
    force: bool = False,
    inputs: Iterable[PathLike] = (),
    resume: bool = False,
) -> Iterator[Stage]:
    """Build a folder, and put it at ``target`` if the block ends without an error.

    Parameters
    ----------
    force
        Replace an earlier output, if it holds only what coolerdiff wrote and none of ``inputs``.
    resume
        Keep the scratch folder of a killed run, and keep it again if this run fails.
    """
    folder = _resolved(target)
    inputs = list(inputs)
    if folder.is_mount() or Path.cwd().is_relative_to(folder):
        raise InputError(f"{target} is in use as the current folder or a mount; name a subfolder")
    with _workspace(folder, keep_on_error=resume) as work:
        stage, earlier = Stage(work / "new", work / "scratch"), work / "earlier"
        if earlier.exists() and stage.path.exists() and not folder.exists():
            earlier.rename(folder)  # A run was killed between its two renames.
        _check_replaceable(folder, target, force, inputs)
        _remove(earlier, stage.path, *([] if resume else [stage.scratch]))
        stage.path.mkdir()
        stage.scratch.mkdir(exist_ok=True)
        yield stage
        files = _files(stage.path)
        (stage.path / MANIFEST).write_text(json.dumps({"files": sorted(files)}, indent=1))
        for name in [*files, MANIFEST]:
            _flush(stage.path / name)
        _check_replaceable(folder, target, force, inputs)
        try:
            if folder.exists():
                folder.rename(earlier)
            stage.path.rename(folder)
        finally:
            if earlier.exists() and not folder.exists():
                earlier.rename(folder)


@contextmanager
def staged_file(target: PathLike, *, force: bool = False) -> Iterator[Stage]:
    """Build one file, and put it at ``target`` (or where it links to) if no error occurs."""
    file = _resolved(target)
    if file.is_dir():
        raise InputError(f"{target} is a folder; name a file")
    with _workspace(file, keep_on_error=False) as work:
        if file.exists() and not force:
            raise InputError(f"{target} exists; pass --force to replace it")
        stage = Stage(work / f"new{file.suffix}", work / "scratch")
        _remove(stage.path, stage.scratch)
        stage.scratch.mkdir()
        yield stage
        _flush(stage.path)
        stage.path.replace(file)


def expand_home(path: str) -> Path:
    """Expand ``~`` where no shell did, as after a comma or in a sheet."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on an unknown user)


def require_space(folder: Path, needed: int) -> None:
    """Refuse to start if fewer than ``needed`` bytes are free on the disk of ``folder``."""
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise CoolerdiffError(
            f"this needs up to {needed / 1e6:,.0f} MB of disk space, "
            f"but only {free / 1e6:,.0f} MB are free"
        )


@contextmanager
def _workspace(target: Path, keep_on_error: bool) -> Iterator[Path]:
    work = target.with_name(f".{target.name}.partial")
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A run that has just ended unlinks its lock; holding that one would exclude nobody.
            ours = os.path.samestat(os.fstat(lock.fileno()), (work / "lock").stat())
        except (BlockingIOError, FileNotFoundError):
            ours = False
        if not ours:
            raise CoolerdiffError(f"another coolerdiff run is writing {target}")
        keep = keep_on_error
        try:
            yield work
            keep = False
        finally:
            if not (keep and (work / "scratch").exists()):
                # The order matters: "earlier" beside "new" means that it must be put back.
                _remove(work / "earlier", *work.glob("new*"), work / "scratch", work / "lock")
                with suppress(OSError):  # The next run may have moved in already.
                    work.rmdir()


def _check_replaceable(folder: Path, shown: PathLike, force: bool, inputs: list[PathLike]) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{shown} is a file; name a folder")
    present = _files(folder)
    if not present and not any(path.is_dir() for path in folder.iterdir()):
        return
    try:
        written = set(json.loads((folder / MANIFEST).read_text())["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{shown} exists and is not a coolerdiff output, so even --force would not replace "
            "it; name a new folder"
        ) from None
    if not force:
        raise InputError(f"{shown} already holds a result; pass --force to replace it")
    for path in inputs:
        if Path(path).resolve().is_relative_to(folder):
            raise InputError(f"{shown} holds the input {path}; name another folder")
    if foreign := sorted(present - written):
        raise InputError(
            f"{shown} holds {foreign[0]}, which coolerdiff did not write; "
            "move it away or name another folder"
        )


def _resolved(target: PathLike) -> Path:
    path = Path(os.path.realpath(target))
    if path.is_symlink():
        raise InputError(f"{target} is a link that leads back to itself")
    return path


def _files(folder: Path) -> set[str]:
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if (path.is_symlink() or not path.is_dir())
        and path != folder / MANIFEST
        and path.name not in _DESKTOP_LITTER
    }


def _flush(file: Path) -> None:
    with file.open("rb") as handle:
        os.fsync(handle.fileno())


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            # Under its own name, a half-deleted folder could be taken for a whole one.
            trash = path.with_name("trash")
            shutil.rmtree(trash, ignore_errors=True)
            shutil.rmtree(path if trash.exists() else path.rename(trash), ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

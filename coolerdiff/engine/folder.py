"""Output folders and files that appear whole or not at all.

Work happens in a hidden, locked sibling of the target and ends with a rename. A folder that cannot
be renamed, such as a mount, holds that work itself, and its entries are exchanged at the end.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from coolerdiff.engine.lock import locked
from coolerdiff.errors import CoolerdiffError, InputError

PathLike = str | os.PathLike[str]

MANIFEST = ".coolerdiff.json"
# The figures that were drawn into a result later. Several programs may append to it at once.
_FIGURES = ".coolerdiff.figures"
_WORK_INSIDE = ".coolerdiff.partial"
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|\.snakemake_timestamp|\.nfs[0-9a-f]{8,}")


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
    if Path.cwd().is_relative_to(folder):
        raise InputError(f"{target} is in use as the current folder; name a subfolder")
    if folder.is_dir() and not os.access(folder, os.W_OK):
        raise InputError(f"{target} is read-only; name another folder")
    inside = folder.is_dir() and (folder.is_mount() or not os.access(folder.parent, os.W_OK))
    with _workspace(folder, keep_on_error=resume, inside=inside) as work:
        stage, earlier = Stage(work / "new", work / "scratch"), work / "earlier"
        if earlier.exists() and stage.path.exists() and not folder.exists():
            earlier.rename(folder)  # A run was killed between its two renames.
        _check_replaceable(folder, target, force, inputs)
        _remove(earlier, stage.path, *([] if resume else [stage.scratch]))
        stage.path.mkdir()
        stage.scratch.mkdir(exist_ok=True)
        for own in (stage.path, stage.scratch):
            _inherit_access(folder, own)
        yield stage
        if folder.is_dir() and not _files(folder):  # Workflow managers make folders in advance.
            for path in _entries(folder, "**/"):
                (stage.path / path.relative_to(folder)).mkdir(parents=True, exist_ok=True)
        files = _files(stage.path)
        (stage.path / MANIFEST).write_text(json.dumps({"files": sorted(files)}, indent=1))
        for name in [*files, MANIFEST]:
            _flush(stage.path / name)
        _check_replaceable(folder, target, force, inputs)
        if inside:
            _refill(folder, stage.path, earlier)
            return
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
        if file.exists():
            work.chmod(work.stat().st_mode & ~0o077)  # The file may be private.
        yield stage
        _flush(stage.path)
        _inherit_access(file, stage.path)
        stage.path.replace(file)


def adopt_figure(figure: PathLike, result: PathLike) -> None:
    """If ``figure`` lies in the ``result`` that it shows, let it be replaced along with that."""
    path = _resolved(figure)
    for folder in path.parents:
        if (folder / MANIFEST).exists() and _resolved(result).is_relative_to(folder):
            with suppress(PermissionError), (folder / _FIGURES).open("a", encoding="utf-8") as file:
                file.write(f"{path.relative_to(folder).as_posix()}\n")


def expand_home(path: str) -> Path:
    """Expand ``~`` where no shell did, as after a comma or in a sheet."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on an unknown user)


def require_space(folder: Path, needed: int) -> None:
    """Refuse to start if fewer than ``needed`` bytes are free on the disk of ``folder``."""
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise CoolerdiffError(
            f"this needs about {needed / 1e6:,.0f} MB of disk space, "
            f"but only {free / 1e6:,.0f} MB are free"
        )


@contextmanager
def _workspace(target: Path, keep_on_error: bool, inside: bool = False) -> Iterator[Path]:
    work = target / _WORK_INSIDE if inside else target.with_name(f".{target.name}.partial")
    try:
        work.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    try:
        with locked(work, target):
            keep = keep_on_error
            try:
                yield work
                keep = False
            finally:
                if not (keep and (work / "scratch").exists()):
                    # The order matters: "earlier" beside "new" means that it must be put back.
                    _remove(work / "earlier", *work.glob("new*"), work / "scratch")
    finally:
        # Only now: NFS keeps an unlinked file under another name until it is closed.
        with suppress(OSError):  # The scratch is kept, or the next run has moved in already.
            work.rmdir()


def _inherit_access(earlier: Path, new: Path) -> None:
    """What was private, or shared with a group, stays so."""
    if earlier.exists() and earlier.is_dir() == new.is_dir():
        with suppress(PermissionError):
            os.chown(new, -1, earlier.stat().st_gid)
        with suppress(PermissionError):  # Some file systems have no modes.
            shutil.copystat(earlier, new)
            os.utime(new)


def _refill(folder: Path, new: Path, earlier: Path) -> None:
    """Exchange the entries of ``folder`` for those of ``new``, even if Ctrl-C comes between."""
    # Whatever mixture a killed run leaves, --force can replace it.
    (folder / MANIFEST).write_text(json.dumps({"files": sorted(_files(folder) | _files(new))}))
    earlier.mkdir()
    moves = [(path, earlier) for path in _entries(folder, "*") if path.name != MANIFEST]
    moves += [(path, folder) for path in sorted(new.iterdir(), key=lambda p: p.name == MANIFEST)]

    def move() -> None:
        while moves:
            path, place = moves[0]
            with suppress(FileNotFoundError):
                path.replace(place / path.name)
            del moves[0]

    try:
        move()
    finally:
        move()


def _check_replaceable(folder: Path, shown: PathLike, force: bool, inputs: list[PathLike]) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{shown} is a file; name a folder")
    present = _files(folder)
    if not present:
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
    with suppress(FileNotFoundError):
        written.update((folder / _FIGURES).read_text("utf-8").splitlines())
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


def _entries(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.glob(pattern) if not path.is_relative_to(folder / _WORK_INSIDE)]


def _files(folder: Path) -> set[str]:
    return {
        path.relative_to(folder).as_posix()
        for path in _entries(folder, "**/*")
        if (path.is_symlink() or not path.is_dir())
        and path not in (folder / MANIFEST, folder / _FIGURES)
        and not _LITTER.fullmatch(path.name)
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

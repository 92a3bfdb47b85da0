"""What the viewer needs of a folder: ``viewconf.json``, and ``tracks/index.json`` beside it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from coolerdiff.errors import InputError
from coolerdiff.higlass.viewconf import Viewconf, guard_tooltips
from coolerdiff.io.text.records import write_json
from coolerdiff.result.files import File

FORMAT_VERSION = 1
_INDEX = Path(File.TRACKS, "index.json")
_MIN_WINDOW_BINS = 80
# Up to this width a window is widened to show the diagonal too, for orientation.
_DIAGONAL_WINDOW_BINS = 200
_LONE_MAP_ASPECT = 2.5


@dataclass(frozen=True)
class Place:
    """An entry in the list beside the maps.

    Attributes
    ----------
    label, detail
        Its two lines of text.
    sign
        1 for a gain, -1 for a loss, 0 for neither.
    x, y
        Its extent on HiGlass' genome-wide axis. Above the diagonal, ``x`` is the second anchor.
    bounds
        The extent of its chromosome on that axis.
    """

    label: str
    detail: str
    sign: int
    x: Sequence[int]
    y: Sequence[int]
    bounds: Sequence[int]

    def window(self, resolution: int, layout: str | None = None) -> tuple[list[int], list[int]]:
        """The x and y ranges of a view that shows the place, in one of the layouts."""
        x, y = self.x, self.y
        whole = min(*x, *y), max(*x, *y)
        least, with_diagonal = _MIN_WINDOW_BINS * resolution, 3 * (whole[1] - whole[0]) // 2
        if layout == "band":
            # A band is much wider than it is high, and its height is half of the distance.
            return (self._around(whole, max(least, 3 * with_diagonal)),) * 2
        if with_diagonal <= _DIAGONAL_WINDOW_BINS * resolution:
            x, y, height = whole, whole, max(least, with_diagonal)
        else:
            height = max(least, 2 * (x[1] - x[0]), 2 * (y[1] - y[0]))
        height = min(height, max(self.bounds[1], whole[1]) - min(self.bounds[0], whole[0]))
        # HiGlass keeps the x range and crops the y range, and a lone map is wide.
        width = int(height * _LONE_MAP_ASPECT) if layout == "difference" else height
        return self._around(x, width), self._around(y, height)

    def _around(self, extent: Sequence[int], width: int) -> list[int]:
        """A range that holds ``extent`` with a margin, and little of other chromosomes."""
        margin = (width - extent[1] + extent[0]) // 4
        first = min(self.bounds[0], extent[0] - margin)
        last = max(self.bounds[1], extent[1] + margin)
        if width >= last - first:
            start = (first + last - width) // 2
        else:
            start = min(max((extent[0] + extent[1] - width) // 2, first), last - width)
        # On the very border, the search box would name the neighbouring chromosome.
        return [start + 1, start + width - 1]


@dataclass(frozen=True)
class Scene:
    """A viewconf and the files behind it.

    Attributes
    ----------
    title, caption
        The heading of the page, and a line below it.
    files
        The file of each ``tilesetUid``: an ``.mcool``, ``.bw`` or ``.bed2ddb``.
    resolution
        The finest bins that the heatmaps show.
    """

    title: str
    caption: str
    viewconf: Viewconf
    files: Mapping[str, Path]
    chromsizes: Mapping[str, int]
    resolution: int
    places: Sequence[Place] = ()

    def __post_init__(self) -> None:
        guard_tooltips(self.viewconf, self.chromsizes)

    def write(self, folder: Path) -> None:
        """Store the scene in ``folder``, which must hold its files."""
        index = {
            "format_version": FORMAT_VERSION,
            "title": self.title,
            "caption": self.caption,
            "resolution": self.resolution,
            "files": {uid: path.relative_to(folder).as_posix() for uid, path in self.files.items()},
            "places": [asdict(place) for place in self.places],
            "chromosomes": dict(self.chromsizes),
        }
        write_json(index, folder / _INDEX)
        write_json(self.viewconf, folder / File.VIEWCONF)
        # For the chromosome order, when the tracks are loaded into a higlass-server.
        sizes = "".join(f"{name}\t{length}\n" for name, length in self.chromsizes.items())
        (folder / _INDEX.with_name("chrom.sizes")).write_text(sizes, "utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Scene":
        try:
            index, viewconf = (
                json.loads(inside(folder, folder / name).read_text("utf-8"))
                for name in (_INDEX, File.VIEWCONF)
            )
            if index["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder} was written by a newer coolerdiff; upgrade to view it")
            return cls(
                index["title"],
                index["caption"],
                viewconf,
                {uid: inside(folder, folder / name) for uid, name in index["files"].items()},
                index["chromosomes"],
                index["resolution"],
                [Place(**place) for place in index["places"]],
            )
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"viewconf.json or {_INDEX} in {folder} is damaged: {error}") from None


def inside(folder: Path, path: Path) -> Path:
    """``path``, if it is a file that really lies in ``folder``, wherever links lead."""
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path} leads outside {folder}, and is not served; copy the file there")
    if not path.is_file():
        raise InputError(f"{path} is missing")
    return path

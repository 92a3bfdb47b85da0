"""What the viewer needs of a folder: ``viewconf.json``, and ``tracks/index.json`` beside it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from coolerdiff.errors import InputError
from coolerdiff.higlass.places import Place
from coolerdiff.higlass.viewconf import Viewconf, add_vertical_axes, guard_tooltips
from coolerdiff.io.text.records import write_json
from coolerdiff.result.files import File

FORMAT_VERSION = 1
_INDEX = Path(File.TRACKS, "index.json")


@dataclass(frozen=True)
class Scene:
    """A viewconf and the files behind it.

    Attributes
    ----------
    title, caption
        The heading of the page, and a line below it.
    files
        The file of each ``tilesetUid``: an ``.mcool``, ``.bw``, ``.bed2ddb``, or a ``.bed``
        of genes.
    resolution
        The finest bins that the heatmaps show.
    places
        The strongest findings, of which the first is where the views open.
    """

    title: str
    caption: str
    viewconf: Viewconf
    files: Mapping[str, Path]
    chromsizes: Mapping[str, int]
    resolution: int
    places: Sequence[Place] = ()

    def __post_init__(self) -> None:
        add_vertical_axes(self.viewconf)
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

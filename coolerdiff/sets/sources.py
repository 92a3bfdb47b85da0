"""Opening the maps of a result again."""

from pathlib import Path

from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Maps, as_list
from coolerdiff.experiment.samples import Sample, libraries, named_alike, open_summed
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.cool.source import split_uri
from coolerdiff.result.record import Record
from coolerdiff.result.wording import some


def reopen(record: Record, maps: Maps | None) -> list[Sample]:
    """The samples: where they were, or in the folder ``maps``, or in the files that it lists."""
    samples = record["samples"]
    uris = [own.get("summed", [own["path"]]) for own in samples]
    names = [own["name"] for own, files in zip(samples, uris, strict=True) for _ in files]
    how = (
        "give --maps with the folder that holds the maps now, or with a list of the files of "
        f"{', '.join(names)}, in that order"
    )
    given = [uri for files in uris for uri in files] if maps is None else as_list(maps)
    if len(given) == 1 and split_uri(given[0])[0].is_dir():
        given = _moved([uri for files in uris for uri in files], split_uri(given[0])[0])
    if len(given) != len(names):
        raise InputError(f"the result was made from {len(names)} maps, not {len(given)}; {how}")
    if missing := [str(path) for path, _ in map(split_uri, given) if not path.exists()]:
        raise InputError(f"cannot find {some(missing)}; {how}")
    each = iter(given)
    opened = open_summed([[next(each) for _ in own] for own in uris], [x["name"] for x in samples])
    sizes = [n for own in samples for n in own["stored_pixels"]]
    for library, n_pixels in zip(libraries(opened), sizes, strict=True):
        if library.finest.n_pixels != n_pixels:
            raise InputError(
                f"{library.uri} is not the map that was compared as {library.name}: it has "
                f"{library.finest.n_pixels:,} pixels, and that had {n_pixels:,}; {how}"
            )
    return named_alike(opened, Chromosomes.from_record(record))


def _moved(uris: list[str], folder: Path) -> list[str]:
    """The files keep their paths below the folder that they had in common."""
    paths, groups = zip(*map(split_uri, uris), strict=True)
    common = next(own for own in paths[0].parents if all(x.is_relative_to(own) for x in paths))
    moved = [folder / path.relative_to(common) for path in paths]
    moved = [own if own.exists() else folder / own.name for own in moved]
    return [f"{path}::{group}" for path, group in zip(moved, groups, strict=True)]

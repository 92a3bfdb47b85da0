"""Opening and naming samples, and finding the chromosomes that they share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins, chrom_map
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.cool.source import Source, find_sources, split_uri

MAX_SAMPLES = 1000
_MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class Sample:
    """The reads of the technical replicates ``others`` are added to its own."""

    name: str
    uri: str
    levels: Mapping[int, Source]
    others: tuple["Sample", ...] = ()

    @property
    def finest(self) -> Source:
        return self.levels[min(self.levels)]

    def source_for(self, resolution: int) -> Source | None:
        """The coarsest stored level that sums up to ``resolution``."""
        stored = [size for size in self.levels if resolution % size == 0]
        # Legacy zoom levels, numbered from the top of the file, have unsorted rows but the finest.
        choose = min if self.finest.group.strip("/").isdigit() else max
        return self.levels[choose(stored)] if stored else None


@dataclass(frozen=True)
class Genome:
    """The chromosomes that all samples have, named and ordered as in the first.

    Each has the greatest of its lengths; ``cut_short`` has the least, where that is another.
    """

    chromsizes: Mapping[str, int]
    left_out: Mapping[str, list[str]]
    cut_short: Mapping[str, int] = field(default_factory=dict)

    def chromosomes(self, samples: Sequence[Sample], named: Chromosomes) -> Chromosomes:
        """For the readers of other files, with the aliases of ``named``."""
        bin_size = max(min(sample.levels) for sample in libraries(samples))
        return Chromosomes(self.chromsizes, {}, bin_size).with_synonyms(list(named.aliases.items()))


def open_samples(uris: Sequence[Any], names: Sequence[str] | None = None) -> list[Sample]:
    if len(uris) > MAX_SAMPLES:
        raise InputError(f"there are {len(uris):,} samples, and the limit is {MAX_SAMPLES:,}")
    places = [split_uri(uri) for uri in uris]
    names = _default_names(places) if names is None else list(names)
    if len(names) != len(places):
        raise InputError(f"there are {len(places)} samples but {len(names)} names")
    check_names(names, "sample")
    return [
        Sample(
            name,
            str(path.absolute()) + ("" if group == "/" else f"::{group}"),
            find_sources(path, group),
        )
        for name, (path, group) in zip(names, places, strict=True)
    ]


def open_summed(uris: Sequence[Sequence[str]], names: Sequence[str]) -> list[Sample]:
    """Samples that each have one file or several."""
    firsts = open_samples([own[0] for own in uris], names)
    return [
        replace(first, others=tuple(open_samples([uri], [first.name])[0] for uri in own[1:]))
        for first, own in zip(firsts, uris, strict=True)
    ]


def libraries(samples: Sequence[Sample]) -> list[Sample]:
    """Every file's map: the samples, each followed by its technical replicates."""
    return [library for sample in samples for library in (sample, *sample.others)]


def named_alike(samples: Sequence[Sample], named: Chromosomes) -> list[Sample]:
    """The samples, with each chromosome that has an alias called as ``named`` calls it."""

    def renamed(sample: Sample) -> Sample:
        own = sample.finest.bins.chromsizes
        twins = named.match(own)
        times = Counter(twins.values())  # A map of both alleles keeps them apart.
        sizes = {twins[n] if times[twins.get(n, "")] == 1 else n: size for n, size in own.items()}
        levels = {size: replace(s, bins=Bins(sizes, size)) for size, s in sample.levels.items()}
        return replace(sample, levels=levels, others=tuple(map(renamed, sample.others)))

    return [renamed(sample) if named.aliases else sample for sample in samples]


def refuse_repeats(samples: Sequence[Sample]) -> None:
    """One library given twice would pass for a perfect replicate."""
    seen: set[tuple[int, int, str]] = set()
    for sample in libraries(samples):
        status = sample.finest.path.stat()
        keys = {(status.st_dev, status.st_ino, level.group) for level in sample.levels.values()}
        if keys & seen:
            raise InputError(f"{sample.uri} is listed twice; give each sample once")
        seen |= keys


def check_names(names: Sequence[str], what: str) -> None:
    """Names become file and column names, also on disks that ignore letter case."""
    for name in names:
        if not _is_plain(name):
            raise InputError(
                f"{name!r} cannot name a {what}: it must be a plain file name, without slashes"
            )
    for name, times in Counter(name.casefold() for name in names).items():
        if times > 1:
            raise InputError(f"the {what} name {name!r} is listed twice")


def file_stems(names: Sequence[str]) -> list[str]:
    """Distinct file names for levels. A plain name stays; ``+/-`` becomes ``plus_minus``."""
    stems, taken = [], {name.casefold() for name in names if _is_plain(name)}
    given: set[str] = set()
    for name in names:
        stem = base = name if _is_plain(name) else _in_words(name)
        number = 1
        while stem.casefold() in given or (stem != name and stem.casefold() in taken):
            number += 1
            stem = f"{base}_{number}"
        stems.append(stem)
        given.add(stem.casefold())
    return stems


def _is_plain(name: str) -> bool:
    fits = name.isprintable() and 0 < len(name.encode()) <= _MAX_NAME_BYTES
    return fits and "/" not in name and "\\" not in name and bool(name.strip(". "))


def _in_words(name: str) -> str:
    # A hyphen within a word is no minus.
    signs = re.sub(r"(?<!\w)-|-(?!\w)|\N{MINUS SIGN}", " minus ", name.replace("+", " plus "))
    return "_".join(re.findall(r"\w+", signs))[: _MAX_NAME_BYTES // 10] or "level"


def _default_names(places: Sequence[tuple[Path, str]]) -> list[str]:
    names = [path.stem for path, _ in places]
    for longer in (
        [f"{path.absolute().parent.name}_{path.stem}" for path, _ in places],
        [f"{path.stem}_{number}" for number, (path, _) in enumerate(places, 1)],
    ):
        times = Counter(name.casefold() for name in names)
        names = [
            name if times[name.casefold()] == 1 else other
            for name, other in zip(names, longer, strict=True)
        ]
    return names


def shared_genome(samples: Sequence[Sample]) -> Genome:
    samples = libraries(samples)
    first = samples[0].finest.bins.chromsizes
    shared = {name: {length: samples[0]} for name, length in first.items()}
    for sample in samples[1:]:
        own = sample.finest.bins.chromsizes
        found = set()
        for name, index in zip(own, chrom_map(own, first).tolist(), strict=True):
            if index < 0:
                continue
            twin = samples[0].finest.bins.names[index]
            for length, other in shared.get(twin, {}).items():
                if length != own[name] and not _one_sequence({length: other, own[name]: sample}):
                    raise InputError(
                        f"{twin} is {length:,} bp in {other.name} but {own[name]:,} bp in "
                        f"{sample.name}: these are different genomes or assemblies (maps from text "
                        "need the same --chromsizes in `coolerdiff convert`)"
                    )
            shared.get(twin, {}).setdefault(own[name], sample)
            found.add(twin)
        shared = {name: lengths for name, lengths in shared.items() if name in found}
        if not shared:
            raise InputError(
                f"{sample.name} ({next(iter(own))}, ...) shares no chromosome with "
                f"{samples[0].name} ({next(iter(first))}, ...): these are different genomes"
            )
    longest = {name: max(lengths) for name, lengths in shared.items()}
    cut_short = {name: min(lengths) for name, lengths in shared.items() if len(lengths) > 1}
    left_out = {}
    for sample in samples:
        bins = sample.finest.bins
        if extra := np.flatnonzero(chrom_map(bins.chromsizes, longest) < 0).tolist():
            left_out[sample.name] = [bins.names[index] for index in extra]
    return Genome(longest, left_out, cut_short)


def _one_sequence(lengths: Mapping[int, Sample]) -> bool:
    """Whether two lengths can be those of one chromosome of one assembly.

    A map of one locus ends anywhere. Some programs drop a short last bin or fill it up, and some
    count from 1. Any other difference means another assembly, however coarse the bins are.
    """
    short, long = sorted(lengths)
    sizes = {length: min(sample.levels) for length, sample in lengths.items()}
    rounded = any(length % size == 0 and long - short < size for length, size in sizes.items())
    return rounded or long - short == 1 or lengths[short].finest.partial

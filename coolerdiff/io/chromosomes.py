"""Matching the chromosomes of any file to those of the maps."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError

_PREFIX = re.compile(r"(chr(om(osome)?)?[_ ]?(?=.))?(0+(?=\d))?")
# Assemblies of one name differ in their mitochondria, so short sequences are not compared.
_SHORTEST_COMPARED = 100_000
# A map made from text ends with its last read, and so may lack this share of a chromosome.
_EMPTY_END = 0.05
_NAMED = 5


@dataclass(frozen=True)
class Chromosomes:
    """The maps' chromosomes, against which every other file is read.

    ``aliases`` gives the maps' name for other names. ``bin_size`` is that of the stored maps.
    Readers add to ``notes`` a sentence for whatever they dropped or guessed.
    """

    sizes: Mapping[str, int]
    aliases: Mapping[str, str] = field(default_factory=dict)
    bin_size: int = 1000
    notes: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """From a result's ``run.json``. The notes begin empty."""
        size = record.get("stored_resolution") or min(map(int, record["resolutions"]))
        return cls(record["chromosomes"], record.get("chromosome_aliases", {}), size)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def match(self, names: Iterable[str]) -> dict[str, str]:
        """The maps' name for each of ``names`` that has one."""
        twins = {}
        for name in names:
            exact = name if name in self.sizes else self.aliases.get(name)
            if twin := exact or self._loose.get(_bare(name)):
                twins[name] = twin
        return twins

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        aliases = {
            key: self.aliases.get(name or "") for key, name in _by_bare(self.aliases).items()
        }
        return aliases | _by_bare(self.sizes)

    def with_synonyms(self, groups: Iterable[Sequence[str]]) -> Self:
        """With more aliases, from ``groups`` of names that each mean one chromosome.

        The notes are shared with the copy.
        """
        groups, wider = list(groups), self
        for _ in range(2):  # Two groups may be linked by a name that is not the maps'.
            twins = wider.match({name for group in groups for name in group})
            meanings: dict[str, set[str]] = {}
            for group in groups:
                meant = {name for name in group if name in self.sizes}
                meant = meant or {twins[name] for name in group if name in twins}
                for name in group:
                    meanings.setdefault(name, set()).update(meant)
            found = {name: min(meant) for name, meant in meanings.items() if len(meant) == 1}
            found = {name: twin for name, twin in found.items() if name not in self.sizes}
            wider = replace(self, aliases=found | dict(self.aliases))
        return wider

    def indices(
        self, names: Sequence[str] | np.ndarray, source: str, what: str = "rows"
    ) -> np.ndarray:
        """The place of each of ``names`` among the maps' chromosomes, or -1, which is noted.

        ``what`` has those names in ``source``. If none matches, the file is refused.
        """
        codes, distinct = pd.factorize(np.asarray(names, object))
        twins = self.match(distinct)
        if len(distinct) and not twins:
            raise InputError(
                f"no chromosome of {source} ({distinct[0]}, ...) is in the maps "
                f"({next(iter(self.sizes))}, ...); is this another assembly? If only the names "
                "differ, give --chrom-alias"
            )
        places = pd.Index(list(self.sizes)).get_indexer([twins.get(name) for name in distinct])
        if unknown := Counter(distinct[codes[places[codes] < 0]]):
            shown = [name for name, _ in unknown.most_common(_NAMED)]
            more = f" and {len(unknown) - _NAMED:,} more" if len(unknown) > _NAMED else ""
            self.note(
                f"In {source}, {unknown.total():,} of {len(codes):,} {what} matched no chromosome "
                f"of the maps: {', '.join(shown)}{more}."
            )
        return places[codes]

    def check_lengths(self, stated: Mapping[str, int], source: str, whole: bool = True) -> None:
        """Refuse a file of another assembly.

        ``stated`` has, by the maps' names, the file's lengths or, unless ``whole``, how far its
        rows reach. A map that ends at a whole bin only tells roughly how long a chromosome is.
        """
        compared = [name for name in stated if self.sizes[name] > _SHORTEST_COMPARED]
        certain: list[str] = []
        likely: list[str] = []
        for name in compared:
            length, excess = self.sizes[name], stated[name] - self.sizes[name]
            rounded = length % self.bin_size == 0 or length % 1000 == 0
            if whole and -excess > (self.bin_size if rounded else 1):
                certain.append(name)
            elif excess > (self.bin_size + _EMPTY_END * length if rounded else 1):
                (likely if rounded else certain).append(name)
        for name in certain or (likely if 2 * len(likely) >= len(compared) else []):
            claim = f"says that {name} has {stated[name]:,} bp"
            raise InputError(
                f"{source} {claim if whole else f'reaches {name}:{stated[name]:,}'}, but in the "
                f"maps that chromosome has {self.sizes[name]:,} bp; is this another assembly?"
            )


def match_names(names: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """The ``known`` chromosome that each name means, if exactly one fits.

    An exact match comes first. Otherwise letter case, the ``chr`` prefix, leading zeros and the
    spelling of the mitochondrion are ignored.
    """
    return Chromosomes(dict.fromkeys(known, 0)).match(names)


def _by_bare(names: Iterable[str]) -> dict[str, str | None]:
    """None where two names are alike."""
    found: dict[str, str | None] = {}
    for name in names:
        key = _bare(name)
        found[key] = None if key in found else name
    return found


def _bare(name: str) -> str:
    bare = _PREFIX.sub("", normalize("NFKC", name).lower(), count=1)
    return "m" if bare in ("mt", "mito") else bare

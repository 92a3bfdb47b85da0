"""The folder that ``pileup`` writes."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.io.text.tables import load_table
from coolerdiff.present.overall import SINGLE_MAPS, change_in_words, set_in_words
from coolerdiff.result.compared import read_record
from coolerdiff.result.design import heading
from coolerdiff.result.record import ROLES
from coolerdiff.result.tables import UNCHANGED, Table
from coolerdiff.units import format_bp

_TEST = "log2fc se pvalue qvalue change:text low high"
_WORDS = ("stronger", "weaker")
SETS = Table(
    "sets",
    "sets.tsv",
    "set:text n:int n_dropped:int enrichment_* enrichment_reference enrichment_test "
    f"{_TEST} dropped_reason:text",
    "pileup",
    effect="log2fc",
    words=_WORDS,
)
BETWEEN = Table(
    "between_sets",
    "between_sets.tsv",
    f"set:text against:text {_TEST}",
    "pileup",
    effect="log2fc",
    words=_WORDS,
)
MAPS = "mean_maps.npz"
ENRICHMENT = {
    "pairs": "Enrichment is the contact between the two anchors, over that in a ring around them.",
    "sites": "Enrichment is insulation: the contact beside a site, over that across it.",
    "domains": "Enrichment is the contact within a domain, over that with its two neighbours.",
}
BIAS = (
    "A list that was called in one side's maps looks stronger on that side, even if nothing "
    "changed, and a set that was chosen by its change in these samples has no valid test. Use a "
    "list from other data, or one found on the pooled maps."
)


class Pileup:
    """The output of :func:`pileup`.

    Attributes
    ----------
    path
        The folder.
    info
        The content of ``run.json``.

    Examples
    --------
    >>> piles = coolerdiff.Pileup("piles/")
    >>> piles.sets()[["set", "log2fc", "qvalue"]]
    >>> piles.ratio("all")
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self.info: Any = read_record(path, "pileup")

    @property
    def samples(self) -> list[str]:
        return [sample["name"] for sample in self.info["samples"]]

    @property
    def offsets(self) -> np.ndarray:
        """The middle of each row and column of a map: in bp, or after ``rescale`` in lengths."""
        return self._arrays["offsets"]

    def sets(self) -> pd.DataFrame:
        """Each set's enrichment in each sample, and the test of its change."""
        return load_table(self.path / SETS.file, types=SETS.types(self.samples))

    def between_sets(self) -> pd.DataFrame:
        """The test of whether each set changed more than the others."""
        return load_table(self.path / BETWEEN.file, types=BETWEEN.types(self.samples))

    def maps(self, name: str | None = None) -> dict[str, np.ndarray]:
        """Each sample's mean observed over expected in the set ``name``, by default the first."""
        names = self._arrays["sets"].tolist()
        if name is not None and name not in names:
            raise KeyError(f"there is no set {name!r}, only {', '.join(names)}")
        own = self._arrays["maps"][0 if name is None else names.index(name)]
        return dict(zip(self.samples, own, strict=True))

    def sides(self, name: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean of those maps on the reference side, and on the test side."""
        maps = self.maps(name)
        reference, test = (np.mean([maps[x] for x in self.info[r]["samples"]], 0) for r in ROLES)
        return reference, test

    def ratio(self, name: str | None = None) -> np.ndarray:
        """The test side's mean map over the reference's."""
        reference, test = self.sides(name)
        return test / np.where(reference > 0, reference, np.nan)

    def plot(self, name: str | None = None) -> Any:
        """A matplotlib figure of one set: the mean map of each side or level, and their ratio."""
        from coolerdiff.present.style import drawing
        from coolerdiff.sets.figures import draw_set

        with drawing():
            return draw_set(self, self.sets()["set"][0] if name is None else name)

    def counted(self, n: int) -> str:
        """Such as "76 pairs"."""
        return f"{n:,} {self.info['pileup']['kind']}".removesuffix("s" if n == 1 else "")

    def findings(self) -> list[str]:
        """A sentence for each set, and for each that changed unlike the others."""
        lines = []
        for row in self.sets().to_dict("records"):
            dropped = f"; dropped {row['dropped_reason']}" * bool(row["n_dropped"])
            size = self.counted(row["n"]) + dropped
            lines.append(f"{row['set']} ({size}): {set_in_words(row, 'enrichment', self.info)}.")
        for row in self.between_sets().to_dict("records"):
            if row["change"] not in UNCHANGED or len(self._arrays["sets"]) == 2:
                words = change_in_words(row, self.info)
                lines.append(f"{row['set']} relative to {row['against']}: {words}.")
        return lines

    def notes(self) -> list[str]:
        return [*self.info["input_notes"], BIAS, *[SINGLE_MAPS] * (not self.info["replicated"])]

    def summary(self) -> str:
        """What the command prints."""
        own = self.info["pileup"]
        rule = f"Bins have {format_bp(own['resolution'])}, and calls an FDR of {own['fdr']:g}."
        lines = [*heading(self.info), ENRICHMENT[own["kind"]], rule, ""]
        lines += [*(f"* {line}" for line in self.findings()), ""]
        return "\n".join([*lines, *(f"- {note}" for note in self.notes())])

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        with np.load(self.path / MAPS) as arrays:
            return dict(arrays)

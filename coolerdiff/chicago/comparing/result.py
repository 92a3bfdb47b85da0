"""The folder that ``chicago compare`` writes, and reading it."""

import re
from functools import cached_property

import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.experiment.columns import listed
from coolerdiff.result.compared import Compared
from coolerdiff.result.design import heading, sheet_notes
from coolerdiff.result.tables import BAITS, DIFFERS, PEAKS
from coolerdiff.result.wording import direction

PROFILES = "profiles.parquet"
# A median change beyond this is more than the shift that a few true changes give.
_GLOBAL_LOG2FC = 0.25


def changed_peaks(baits: pd.DataFrame) -> pd.Series:
    """How many each bait has."""
    return baits.filter([f"n_{word}" for word in (*PEAKS.words, DIFFERS)]).sum(axis=1)


class Comparison(Compared):
    """A result of :func:`compare`, which can be opened again by its folder.

    Parameters
    ----------
    path
        The folder.

    Attributes
    ----------
    info
        The content of ``run.json``.

    Examples
    --------
    >>> result = chicago.Comparison("changes")
    >>> result.interactions().query("change == 'gained'")
    """

    kind = "chicago compare"

    def __repr__(self) -> str:
        return f"Comparison({str(self.path)!r})"

    def interactions(self) -> pd.DataFrame:
        """The peaks.

        Returns
        -------
        DataFrame
            One row per peak, ending in ``log2fc``, ``se``, ``pvalue``, ``qvalue`` and ``change``.
        """
        return self._interactions.copy()

    def baits(self) -> pd.DataFrame:
        """The summary by bait.

        Returns
        -------
        DataFrame
            One row per bait of the design, with its capture and the number of changed peaks.
        """
        return self._baits.copy()

    def bait(self, bait: int | str | None = None) -> pd.Series:
        """Find one bait.

        Parameters
        ----------
        bait
            Its ID, its name, or one of the names that it lists. By default, the bait of the most
            significant peak.

        Returns
        -------
        Series
            Its row of :meth:`baits`.
        """
        baits = self._baits
        if bait is None:
            best = self._interactions.sort_values("pvalue", kind="stable")["baitID"]
            bait = next(iter(best), baits["baitID"][0])
        wanted, names = str(bait).strip().casefold(), baits["bait_name"].str.casefold()
        # Baitmaps list several genes, or transcripts such as SOX2-001.
        part = rf"(?:^|[,;| ]){re.escape(wanted)}(?:-\d{{3}})?(?:$|[,;| ])"
        for rows in (
            baits["baitID"].astype(str) == wanted,
            names == wanted,
            names.str.contains(part),
        ):
            if rows.sum() == 1:
                return baits[rows].iloc[0]
            if rows.any():
                ids = listed(baits["baitID"][rows].astype(str).tolist())
                raise InputError(f"{rows.sum()} baits are called {bait}; give one ID of {ids}")
        raise InputError(f"no bait has the ID or name {bait}; see {self.path_of(BAITS)}")

    def profile(self, bait: int | str | None = None) -> pd.DataFrame:
        """The normalized reads around one bait, out to ``maxLBrownEst`` or its farthest peak.

        Parameters
        ----------
        bait
            As for :meth:`bait`.

        Returns
        -------
        DataFrame
            One row per other end with reads: its ``distSign``, the ``background``, and
            ``normalized_<name>`` for each side or level. All are reads per sample.
        """
        own = [("baitID", "==", self.bait(bait)["baitID"])]
        return pd.read_parquet(self.path / PROFILES, filters=own)

    def summary(self) -> str:
        """What was compared and what was found.

        Returns
        -------
        str
            The text that the command prints.
        """
        return "\n".join([*heading(self.info), "", *self.findings(), *self.notes()])

    def findings(self) -> list[str]:
        """The counts of changes, in sentences."""
        peaks, baits = self.info["peaks"], self.info["baits"]
        turned = f" Another {peaks[DIFFERS]:,} both rose and fell." if DIFFERS in peaks else ""
        return [
            f"Of {peaks['tested']:,} tested peaks, {peaks['gained']:,} gained and "
            f"{peaks['lost']:,} lost contact {direction(self.info)}, at a false discovery rate "
            f"of {self.info['fdr']:g}.{turned}",
            f"{baits['with_a_change']:,} of the {baits['tested']:,} baits with a tested peak have "
            "a change.",
        ]

    def notes(self) -> list[str]:
        """What a reader of the findings should know, in sentences."""
        info, notes = self.info, sheet_notes(self.info)
        if left_out := info["baits"]["in_design"] - info["baits"]["with_enough_reads"]:
            notes.append(
                f"Baits with too few reads to be tested: {left_out:,} of the design's "
                f"{info['baits']['in_design']:,} (minNPerBait is "
                f"{info['settings']['minNPerBait']:,}). {BAITS.file} says in which samples."
            )
        if not info["replicated"]:
            notes.append(
                "Without replicates, a call shows that the libraries differ, and not that the "
                "conditions do."
            )
        shift = info["peaks"]["median_log2fc"]
        if "term" not in info and shift is not None and abs(shift) > _GLOBAL_LOG2FC:
            notes.append(
                f"Peaks as a whole changed against their background: the median log2 fold change "
                f"is {shift:+.2f}. A loss of looping does that, and so does a poorer library."
            )
        return notes

    @cached_property
    def _interactions(self) -> pd.DataFrame:
        return self.read(PEAKS)

    @cached_property
    def _baits(self) -> pd.DataFrame:
        return self.read(BAITS)

"""What a check concludes about one run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scipy.special import bdtr, bdtrc

from coolerdiff.chicago.auditing.findings import Findings

FINE, LOOK, NOT_CHECKED = "fine", "look", "not checked"
# With fewer cases, one more or less moves a share by over five points, so a share counts
# only if chance would seldom take it that far from the limit.
MIN_CASES = 20
_CHANCE = 0.05


@dataclass(frozen=True)
class Judgement:
    """The facts in ``sentences``. A run needs a look exactly if there are ``steps`` to take."""

    sentences: Sequence[str]
    steps: Sequence[str] = ()
    checked: bool = True

    @classmethod
    def unchecked(cls, *reasons: str) -> "Judgement":
        return cls(reasons, checked=False)

    @property
    def status(self) -> str:
        return LOOK if self.steps else FINE if self.checked else NOT_CHECKED


@dataclass(frozen=True)
class Rule:
    """A check.

    Attributes
    ----------
    limit
        What would need a look, as the end of a sentence that begins "Look if".
    each_replicate
        Whether a replicate that breaks the limit alone needs a look too.
    needs_table
        Whether a list of calls is too little for it.
    """

    title: str
    limit: str
    judge: Callable[[Findings, dict], Judgement]
    each_replicate: bool = False
    needs_table: bool = True


def exceeds(bad: int, cases: int, limit: float) -> bool | None:
    """Whether ``bad`` of ``cases`` is a share above ``limit``; None if they are too few to tell."""
    if cases >= MIN_CASES:
        return bad > limit * cases
    if bad and bdtrc(bad - 1, cases, limit) < _CHANCE:
        return True
    return False if cases and bdtr(bad, cases, limit) < _CHANCE else None

"""What a stretch's near, far and trans contacts say that it is."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from coolerdiff.normalization.segments import Stretch
from coolerdiff.stats.ratios import along, log_ratio, size

# The pixels inside a stretch must depart from its bin factors by this many standard errors.
_Z = 3
# Trans reads have a say if their log ratio has a standard error below this.
_TRANS_ERROR = 0.08
# In bp. Without trans reads, a stretch that is longer than any domain is taken for copy number.
_LONGEST_DOMAIN = 20_000_000


class Kind(Enum):
    TOUCHING = "copy number, in every pixel that touches the stretch: a deletion or a tandem gain"
    INSIDE = "copy number, in the pixels inside the stretch: a copy that lies elsewhere"


def departs(inside: np.ndarray, outside: np.ndarray) -> bool:
    """Whether a stretch needs more than bin factors, which act twice on the pixels inside it.

    Both arguments hold reads as observed and as expected; ``outside`` those that touch it once.
    """
    variance = 2 * np.mean(1 / (inside[1] + 0.5) + 4 / (outside[1] + 0.5))
    return bool(size(log_ratio(*inside) - 2 * log_ratio(*outside)) > _Z * np.sqrt(variance))


@dataclass(frozen=True)
class Evidence:
    """A fit in which each stretch has a term of its own, δ, for the pixels inside it.

    ``factors`` is u, and the ``free`` bins are the ``usable`` ones outside all stretches. ``far``
    holds each bin's far reads as observed and as expected, and ``trans`` its trans reads by side.
    """

    factors: np.ndarray
    usable: np.ndarray
    free: np.ndarray
    far: np.ndarray
    trans: np.ndarray | None
    resolution: int

    def kind(self, stretch: Stretch, delta: np.ndarray) -> Kind | None:
        """None stands for a change in visibility, which has no δ, or for folding.

        In units of the stretch's step, the kinds give:

        ==========  ====  ======  ===  =====
        kind        δ     inside  far  trans
        ==========  ====  ======  ===  =====
        TOUCHING    −1    1       1    1
        INSIDE      1     1       0    1
        a domain    1     1       0    0
        visibility  0     2       1    1
        ==========  ====  ======  ===  =====
        """
        level = self._level(stretch)
        changes = (
            delta,
            2 * level + delta,
            level + log_ratio(*self.far[:, stretch.bins].sum(axis=1)),
        )
        excess, inside, far = (float(along(change, stretch.step)) for change in changes)
        trans = self._trans(stretch)
        alike = min(inside, far) > max(0.5, 0.55 * max(inside, far))
        if excess < -0.5 and alike and (trans is None or trans > 0.4):
            return Kind.TOUCHING
        if excess < 0.6 or abs(far) > 0.4:
            return None
        long = (stretch.stop - stretch.start) * self.resolution > _LONGEST_DOMAIN
        elsewhere = long if trans is None else trans > 0.5 * excess
        return Kind.INSIDE if elsewhere else None

    def copies(self, stretch: Stretch, delta: np.ndarray, kind: Kind) -> np.ndarray:
        """Each sample's log copy ratio. Where all touching pixels change, u and −δ both give it."""
        level = self._level(stretch)
        return (level - delta) / 2 if kind is Kind.TOUCHING else level + delta

    def _flanks(self, stretch: Stretch) -> np.ndarray:
        """The usable bins around a stretch that lie in no other, or failing that in any."""
        around = np.arange(len(self.usable))[stretch.flanks(len(self.usable))]
        return around[self.free[around] if self.free[around].any() else self.usable[around]]

    def _level(self, stretch: Stretch) -> np.ndarray:
        """The stretch's u, relative to its flanks."""
        own = self.factors[stretch.bins][self.usable[stretch.bins]]
        return np.median(own, axis=0) - np.median(self.factors[self._flanks(stretch)], axis=0)

    def _trans(self, stretch: Stretch) -> float | None:
        """The change in its trans reads beside its flanks', in steps, if there are enough."""
        if self.trans is None:
            return None
        observed = self.trans[:, stretch.bins].sum(axis=1)
        flanks = self.trans[:, self._flanks(stretch)].sum(axis=1) + 0.5
        expected = observed.sum(axis=1) @ (flanks / flanks.sum(axis=1, keepdims=True))
        if 2 * np.mean(1 / (expected + 0.5) + 1 / flanks.sum(axis=0)) > _TRANS_ERROR**2:
            return None
        return float(along(log_ratio(observed.sum(axis=0), expected), stretch.step))

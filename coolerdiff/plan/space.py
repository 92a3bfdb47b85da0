"""How much disk space a run needs."""

import numpy as np

from coolerdiff.engine import spool
from coolerdiff.io.cool.reader import is_aligned
from coolerdiff.plan import survey
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.spans import Span

# Compressed bytes, on the high side. Packed pixels exist twice until the run ends.
_MAP_PIXEL, _DIFF_PIXEL, _DIFF_SAMPLE, _BIN_SAMPLE, _FIXED = 2 * 6, 2 * 17, 2 * 2, 40, 5e6


def disk_space(inputs: Inputs, levels: list[list[Span]], nproc: int) -> int:
    """A generous estimate, in bytes, of the result and the temporary files together."""
    n_samples, n_contrasts = len(inputs.experiment.samples), len(inputs.experiment.contrasts)
    # The tested pixels and their scores are also kept uncompressed.
    per_tested = n_contrasts and (
        8 + 4 * n_samples + n_contrasts * (12 + _DIFF_PIXEL + _DIFF_SAMPLE * n_samples)
    )
    total = _FIXED * (1 + n_contrasts)
    for spans in levels:
        bins, sources = spans[0].bins, spans[0].sources
        stored = min(sum(span.size for span in spans), n_samples * len(bins) ** 2 / 2)
        total += _MAP_PIXEL * stored * inputs.settings.maps + _BIN_SAMPLE * n_samples * len(bins)
        total += 20 * sum(source.n_pixels for source in sources if not is_aligned(source, bins))
        if per_tested:
            total += per_tested * _tested_pixels(spans, inputs)
    # A chromosome that does not fit in memory is spooled, by each worker.
    spooled = max(span.size for span in levels[0]) * 4 * (1 + min(n_samples, 8))
    return int(total + nproc * max(0, spooled - spool.MEMORY))


def _tested_pixels(spans: list[Span], inputs: Inputs) -> float:
    bins, least = spans[0].bins, inputs.settings.min_count or 0
    share = survey.tested_share(spans[0].sources, bins, least)
    cis = np.sum(np.diff(bins.offsets).astype(float) ** 2) / 2
    # The survey sees the largest chromosomes, where the share is lowest.
    return min(2 * share * sum(span.size for span in spans), cis)

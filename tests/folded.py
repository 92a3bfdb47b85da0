"""Mean maps with domains and loops, and quick comparisons of draws from them."""

import numpy as np
from maps import draw, sparse, write_cool
from regions import distances

import coolerdiff


def with_domains(edges, depth=300.0, strength=2.0):
    """A power law, with a domain between each two of the ``edges``."""
    domain = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    return depth / (1 + distances(edges[-1])) * np.where(domain[:, None] == domain, strength, 1)


def scaled(means, fold, *boxes):
    """A copy in which each box of top, bottom, left and right is multiplied."""
    factor = np.ones(means.shape)
    for top, bottom, left, right in boxes:
        factor[top:bottom, left:right] = factor[left:right, top:bottom] = fold
    return means * factor


def rebalanced(means, like):
    """As nature has it: a bin's contacts move, but its reads stay as many."""
    for _ in range(30):
        step = np.sqrt(np.triu(like, 2).sum(0) + np.triu(like, 2).sum(1))
        step /= np.sqrt(np.triu(means, 2).sum(0) + np.triu(means, 2).sum(1))
        means = means * np.outer(step, step)
    return means


def write_maps(folder, *means, size=10_000, seed=0):
    return [
        write_cool(
            folder / f"m{k}.cool", sparse(draw(own, seed + k)), {"chr1": len(own) * size}, size
        )
        for k, own in enumerate(means)
    ]


def compare(reference, test, analyses, size=10_000, **options):
    quick = {"resolutions": size, "maps": False, "report": False}
    return coolerdiff.compare(reference, test, analyses=analyses, **quick | options)


def changes(table, size=10_000):
    """The calls of a table, by the bin or the two bins at which each starts."""
    calls = table[~table["change"].isin(["none", "untested"])]
    starts = (calls.filter(regex=r"^start\d?$") // size).to_numpy().tolist()
    places = [tuple(row) if len(row) > 1 else row[0] for row in starts]
    return dict(zip(places, calls["change"], strict=True))

"""Events planted in real replicates by thinning: what is left of each once the model is fitted.

``pytest -rP`` prints the figures.
"""

from functools import cache

import numpy as np
import pytest
from maps import dense, sparse, write_cool

import coolerdiff

pytestmark = pytest.mark.slow
SIZE, MB = 100_000, 10
# The maps, all at 100 kb; the bins that are used; and where the events begin, in Mb.
DESIGNS = {
    "1 v 1": ("gm12878_imr90_chr1_100kb", "GM12878_1 GM12878_2", 1200, (20, 40, 60, 80, 100)),
    "2 v 2": ("hct116_chr22_100kb", "r1 r4 r2 r5", 514, (23, 30, 37)),
}
read = cache(lambda path, stop: np.triu(dense(path)[:stop, :stop]))


def technical(kind, inside, rng):
    """The fold change of every pixel, of which nothing should be left."""
    if kind in ("deletion", "gain"):
        return np.where(inside[:, None] | inside, 0.5 if kind == "deletion" else 1.5, 1)
    factors = (
        np.where(inside, 0.6, 1) if kind == "visibility" else rng.lognormal(0, 0.2, len(inside))
    )
    return np.outer(factors, factors)


def folded(kind, inside, counts):
    """A change after which every bin has as many reads as before."""
    first, wave = np.cumsum(inside) <= 2, np.sign(np.sin(np.arange(len(inside)) / (2 * MB)))
    change = {
        "folded domain": -1.0 * np.outer(inside, inside),
        "stripe": 1.0 * np.outer(inside & first, inside),
        "switch": 0.7 * np.outer(inside, wave * ~inside),
    }[kind]
    change = np.exp2(np.where(change, change, change.T))
    before = np.triu(counts, 2) + np.triu(counts, 2).T
    after, weights = before * change, np.ones(len(inside))
    for _ in range(30):
        weights /= ((weights * (after @ weights) + 1e-9) / (before.sum(axis=1) + 1e-9)) ** 0.6
    return change * np.outer(weights, weights)


def compared(counts, folder):
    paths, half = [folder / f"s{k}.cool" for k in range(counts.shape[2])], counts.shape[2] // 2
    for k, path in enumerate(paths):
        write_cool(path, sparse(counts[..., k]), {"chr1": len(counts) * SIZE}, SIZE)
    options = {"resolutions": SIZE, "analyses": "pixels", "maps": False, "report": False}
    return coolerdiff.compare(paths[:half], paths[half:], folder / "out", force=True, **options)


def plant(data, work, design, kind, start, size):
    """The errors in log2fc inside the stretch and beside it, the wrong calls, and the model."""
    folder, names, stop, _ = DESIGNS[design]
    counts = np.dstack([read(data / "hic" / folder / f"{n}.cool", stop) for n in names.split()])
    half, rng = counts.shape[2] // 2, np.random.default_rng(start)
    inside = (np.arange(stop) >= start * MB) & (np.arange(stop) < (start + size) * MB)
    if kind in ("folded domain", "stripe", "switch"):
        change = truth = folded(kind, inside, counts.sum(axis=2))
    else:
        change, truth = technical(kind, inside, rng), np.ones((stop, stop))
    i, j = np.nonzero(counts.any(axis=2))
    kept = np.minimum(change[i, j] / change[i, j][j - i >= 2].max(), 1)
    counts[i, j, half:] = rng.binomial(counts[i, j, half:], kept[:, None])

    result = compared(counts, work)
    model, calls = result.model(), result.calls()
    # Beside losses, a gain is wrong; where nothing changed, any call is.
    wrong = (calls["log2fc"] > 0) | (truth == 1).all()
    wrong &= truth[calls["start1"] // SIZE, calls["start2"] // SIZE] <= 1
    i, j = np.nonzero(np.triu(counts.any(axis=2) & np.outer(model.testable, model.testable), 2))
    counts, truth = counts[i, j], truth[i, j]
    expected = model.factors(i, j, counts)
    expected[:, half:] *= truth[:, None]
    expected *= (counts.sum(axis=1) / expected.sum(axis=1))[:, None]
    within = inside[i] & inside[j] & ((i < start * MB + 2) | (kind != "stripe"))
    errors = []
    for own in (within, (inside[i] != inside[j]) & (j - i <= 3 * MB)):
        reads, fitted = (
            x[own].sum(axis=0).reshape(2, half).sum(axis=1) for x in (counts, expected)
        )
        errors.append(np.diff(np.log2(reads / fitted))[0])
    return *errors, int(wrong.sum()), model


def sweep(data, work, design, kind, size):
    *figures, models = zip(
        *(plant(data, work, design, kind, s, size) for s in DESIGNS[design][3]), strict=True
    )
    inside, beside, wrong = map(np.array, figures)
    print(f"inside {inside.round(2)}, beside {beside.round(2)}, wrong calls {wrong}")
    return np.abs(inside), np.abs(beside), wrong, models


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("kind", "size"),
    [
        ("visibility", 10),
        ("bin noise", 10),
        ("deletion", 10),
        ("deletion", 2),
        ("gain", 10),
        ("gain", 5),
    ],
)
def test_unchanged_contacts_stay_unchanged(data, tmp_path, design, kind, size):
    inside, beside, wrong, models = sweep(data, tmp_path, design, kind, size)
    assert max(*inside, *beside) < 0.095
    assert wrong.max() == 0
    ratio = {"deletion": -1, "gain": 0.58}.get(kind, 0)
    for start, model in zip(DESIGNS[design][3], models, strict=True):
        if ratio:
            number = model.segment[(2 * start + size) * MB // 2]
            bins = np.flatnonzero(model.segment == number)
            assert (bins[0], bins[-1] + 1) == pytest.approx(
                (start * MB, (start + size) * MB), abs=3
            )
            sides = np.log2(model.copies[bins[0]]).reshape(2, -1).mean(axis=1)
            assert sides[1] - sides[0] == pytest.approx(ratio, abs=0.15)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("kind", "size"), [("folded domain", 2), ("stripe", 2), ("switch", 4)])
def test_real_changes_keep_their_size(data, tmp_path, design, kind, size):
    inside, beside, _, _ = sweep(data, tmp_path, design, kind, size)
    assert max(*inside, *beside) < 0.105

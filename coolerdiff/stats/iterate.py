"""Fixed-point iteration in few steps, since each step is a pass over all pixels."""

from collections.abc import Callable

import numpy as np

_MEMORY = 5


def fixed_point(
    step: Callable[[np.ndarray], np.ndarray], start: np.ndarray, tolerance: float, limit: int
) -> tuple[np.ndarray, bool]:
    """Solve ``step(x) = 0``, where ``x + step(x)`` is a better guess than ``x``.

    Anderson's method extrapolates from the last few steps. Returns the solution, and whether the
    root mean square of the step fell below ``tolerance`` within ``limit`` steps.
    """
    x = start
    guesses: list[np.ndarray] = []
    changes: list[np.ndarray] = []
    last_size = np.inf
    for _ in range(limit):
        change = step(x)
        size = float(np.vdot(change, change) / change.size) ** 0.5
        x = x + change
        if size < tolerance:
            return x, True
        if size > last_size:  # The extrapolation overshot; start it afresh.
            guesses, changes = [], []
        last_size = size
        guesses = [*guesses[-_MEMORY:], x.ravel()]
        changes = [*changes[-_MEMORY:], change.ravel()]
        if len(changes) > 1:
            x = x - _extrapolate(np.array(guesses), np.array(changes)).reshape(x.shape)
    return x, False


def _extrapolate(guesses: np.ndarray, changes: np.ndarray) -> np.ndarray:
    trends = changes[1:] - changes[:-1]
    gram = trends @ trends.T
    gram.flat[:: len(gram) + 1] += 1e-9 * gram.trace() + 1e-300
    mix = np.linalg.solve(gram, trends @ changes[-1])
    return (mix @ (guesses[1:] - guesses[:-1])).clip(-1, 1)

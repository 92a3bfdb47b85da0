"""From tests of nested square tiles to patches that each describe one change.

Every tile of a fixed grid is tested, at several sizes. A tile's strength is -log10 of the number
of unchanged tiles that are expected to look as strong. Significant tiles that do not overlap are
chosen, and neighbours joined. Each false patch holds a false tile, so if R patches have a tile at
which t false ones are expected, their false share is expected to be at most t / R (Katsevich,
Sabatti and Bogomolov 2023).
"""

from dataclasses import dataclass

import numpy as np

from coolerdiff.jit import first_from, kernel, subkernel
from coolerdiff.stats.rows import Rows

# Two like squares that meet at a corner fill half of their box, and are two things.
_LEAST_FILL = 0.6
# A tile stands for the smaller ones in it if it changed at least this much as they did.
_ALIKE = 0.8
# A loop is a few pixels wide, however they are arranged.
_LOOP_CELLS = 9


@dataclass(frozen=True)
class Tiles(Rows):
    """Squares of ``side`` bins whose first pixel is (``top``, ``left``). The grid begins at the
    bin ``origin``, and ends before ``stop``.
    """

    top: np.ndarray
    left: np.ndarray
    side: np.ndarray
    origin: np.ndarray
    stop: np.ndarray
    strength: np.ndarray
    effect: np.ndarray

    @property
    def gained(self) -> np.ndarray:
        return self.effect > 0

    def boxes(self) -> np.ndarray:
        """A row of top, bottom, left and right for each."""
        bottom, right = (np.minimum(edge + self.side, self.stop) for edge in (self.top, self.left))
        return np.column_stack([self.top, bottom, self.left, right]).astype(np.int64)

    def holding(self, bin1: np.ndarray, bin2: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """The tile that holds each pixel, or -1. The tiles must not overlap."""
        found = np.full(len(bin1), -1)
        for side in np.unique(self.side):
            own = np.flatnonzero(self.side == side)
            keys = _keys(self.top[own], self.left[own], self.origin[own], side)
            order, wanted = np.argsort(keys), _keys(bin1, bin2, origin, side)
            at = order[np.minimum(np.searchsorted(keys[order], wanted), len(own) - 1)]
            found = np.where(
                (keys[at] == wanted) & (self.origin[own[at]] == origin), own[at], found
            )
        return found


def choose(tiles: Tiles, threshold: float, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The significant tiles that do not overlap and hold the most evidence: their index, and the
    strength that they earn from what was ``tested``, which has no say in the choice.

    A large tile is chosen if it changed throughout, or if it alone sees a thin change. Otherwise
    the smaller ones in it draw the outline, and the strongest of them inherits its strength.
    """
    evidence, strength, best = tiles.strength - threshold, tiles.strength.copy(), np.zeros(0, int)
    earned = tested.copy()
    for side in np.unique(tiles.side):
        own = np.flatnonzero((tiles.side == side) & (evidence >= 0))
        best = best[np.argsort(-strength[best], kind="stable")]
        parent = tiles[own].holding(tiles.top[best], tiles.left[best], tiles.origin[best])
        inner, parent, outer = best[parent >= 0], parent[parent >= 0], best[parent < 0]
        area, agrees = tiles.side[inner] ** 2.0, tiles.gained[inner] == tiles.gained[own[parent]]
        held, covered, change, opposed = (
            np.bincount(parent, values, len(own))
            for values in (evidence[inner], area, area * np.abs(tiles.effect[inner]), ~agrees)
        )
        throughout = np.abs(tiles.effect[own]) * covered >= _ALIKE * change
        # A tile that holds a change of the other sign is not one thing.
        wins = (throughout | (evidence[own] > held)) & (opposed == 0)
        parents, first = np.unique(parent[agrees], return_index=True)
        heirs, parents = inner[agrees][first], own[parents]
        strength[heirs] = strength[parents] = np.maximum(strength[heirs], strength[parents])
        earned[heirs] = np.maximum(earned[heirs], earned[parents])
        np.maximum.at(earned, own[parent[agrees]], earned[inner[agrees]])
        best = np.concatenate([outer, inner[~wins[parent]], own[wins]])
    best.sort()
    return best, earned[best]


def join(tiles: Tiles, nearest: int) -> np.ndarray:
    """Number the patches of chosen tiles: neighbours of one sign that fill most of their box.

    Diagonals before ``nearest`` are not tested, so they count for no area.
    """
    boxes, pairs = tiles.boxes(), [np.zeros((0, 2), np.int64)]
    for row in (boxes[:, 0] - 1, boxes[:, 0], boxes[:, 1]):
        for col in (boxes[:, 2] - 1, boxes[:, 2], boxes[:, 3]):
            other = tiles.holding(row, col, tiles.origin)
            own = np.flatnonzero((other >= 0) & (tiles.gained[other] == tiles.gained))
            pairs.append(np.column_stack([own, other[own]]))
    edges = np.concatenate(pairs)
    edges = edges[edges[:, 0] != edges[:, 1]]
    edges = edges[np.argsort(-tiles.strength[edges].min(axis=1), kind="stable")]
    roots = np.arange(len(boxes))
    _grow(boxes, edges, nearest, _areas(boxes, nearest), roots)
    first, labels = np.unique(roots, return_inverse=True)
    boxes, owner = boxes[first], np.arange(len(first))
    cells, by_top = _areas(boxes, nearest), np.argsort(boxes[:, 0], kind="stable")
    orders = np.argsort(-cells, kind="stable"), by_top, boxes[by_top, 0]
    _absorb(boxes, tiles.gained[first], nearest, cells, orders, owner)
    return np.unique(owner, return_inverse=True)[1][labels]


def _areas(boxes: np.ndarray, nearest: int) -> np.ndarray:
    cells = np.empty(len(boxes), np.int64)
    _count_cells(boxes, nearest, cells)
    return cells


def _keys(bin1: np.ndarray, bin2: np.ndarray, origin: np.ndarray, side: int) -> np.ndarray:
    top, left = (bins - (bins - origin) % side for bins in (bin1, bin2))
    return (top.astype(np.int64) << 32) + left


@kernel
def _count_cells(boxes: np.ndarray, nearest: int, cells: np.ndarray) -> None:
    for k in range(len(boxes)):
        cells[k] = _cells(boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3], nearest)


@subkernel
def _cells(top: int, bottom: int, left: int, right: int, nearest: int) -> int:
    """The pixels of a box from the diagonal ``nearest`` on."""
    cells = 0
    for row in range(top, bottom):
        cells += max(0, right - max(left, row + nearest))
    return cells


@kernel
def _grow(
    boxes: np.ndarray, edges: np.ndarray, nearest: int, filled: np.ndarray, parent: np.ndarray
) -> None:
    """Make each tile's ``parent`` the tile that names its patch, and whose box is the patch's."""
    growing = True
    while growing:  # A join that was too sparse may succeed once both parts have grown.
        growing = False
        for k in range(len(edges)):
            a, b = _root(parent, edges[k, 0]), _root(parent, edges[k, 1])
            if a == b:
                continue
            top, left = min(boxes[a, 0], boxes[b, 0]), min(boxes[a, 2], boxes[b, 2])
            bottom, right = max(boxes[a, 1], boxes[b, 1]), max(boxes[a, 3], boxes[b, 3])
            cells = _cells(top, bottom, left, right, nearest)
            if cells <= _LOOP_CELLS or filled[a] + filled[b] >= _LEAST_FILL * cells:
                parent[b], filled[a], growing = a, filled[a] + filled[b], True
                boxes[a, 0], boxes[a, 1], boxes[a, 2], boxes[a, 3] = top, bottom, left, right
    for tile in range(len(boxes)):
        parent[tile] = _root(parent, tile)


@subkernel
def _root(parent: np.ndarray, tile: int) -> int:
    while parent[tile] != tile:
        parent[tile] = parent[parent[tile]]
        tile = parent[tile]
    return tile


@kernel
def _absorb(
    boxes: np.ndarray,
    gained: np.ndarray,
    nearest: int,
    cells: np.ndarray,
    orders: tuple[np.ndarray, ...],
    owner: np.ndarray,
) -> None:
    """A patch's ``owner`` is the largest of its sign whose box holds most of it, or itself."""
    by_size, by_top, tops = orders
    for big in by_size:
        top, bottom, left, right = boxes[big, 0], boxes[big, 1], boxes[big, 2], boxes[big, 3]
        if owner[big] != big or cells[big] <= _LOOP_CELLS:
            continue
        for place in range(first_from(tops, 0, len(tops), 2 * top - bottom), len(tops)):
            if tops[place] >= bottom:
                break
            k = by_top[place]
            if owner[k] == k and cells[k] < cells[big] and gained[k] == gained[big]:
                rows = max(top, boxes[k, 0]), min(bottom, boxes[k, 1])
                columns = max(left, boxes[k, 2]), min(right, boxes[k, 3])
                if 2 * _cells(rows[0], rows[1], columns[0], columns[1], nearest) > cells[k]:
                    owner[k] = big

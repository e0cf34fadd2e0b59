"""Distances to a surface that is close by, which is where nearly all of them are.

The target surface is painted on the canvas. Voxels that lie on it are counted off a word at a time. For
each other voxel, the search visits the rows around it in order of their distance in millimetres. The
four rows at (±dy, ±dz) are equally far and form a *ring*: their bits around the voxel's x are OR-ed into
one window, and counting the zeros on either side of its centre gives the nearest target voxel in any of
them. The search stops at the first ring that is itself no nearer than the best voxel so far, so the
result is exact.

Where many voxels of one word are waiting, as on a flat face or in noise, they first take a few *steps*
together. A step is one ring at one |dx|, and steps are tried in order of length: the target, shifted by
the step, settles every voxel of the word that it covers.

The rings and the window together cover a ball. A voxel with no target inside that ball is handed back.
"""

import math
from typing import NamedTuple

import numpy as np

from cohortgate.formats.compiled import (
    Floats,
    Ints,
    Words,
    compiled,
    count_ones,
    leading_zeros,
    trailing_zeros,
    word_at,
)
from cohortgate.formats.volumes.grid import Grid
from cohortgate.tasks.segmentation.kernel.masks import Layout, Mask

_WINDOW = 28
"""Voxels seen on each side along x. A load from any byte has 57 usable bits: these and the centre."""
_RINGS = 200
"""About how many rings a voxel may cost before the far search is the cheaper way."""
_STEPS = 8
"""How many of the shortest steps are tried on whole words. At most `_WINDOW`, which the margins hold."""
_CROWD = 4
"""The fewest waiting voxels for which a step is cheaper than searching for each."""

_ONE = np.uint64(1)


class Neighbourhood(NamedTuple):
    """The ball that is searched. Rings are sorted, and `ring_mm2` ends with the ball's squared radius."""

    ring_mm2: Floats
    ring_dy_bytes: Ints
    ring_dz_bytes: Ints
    dx_mm2: Floats
    step_mm: Floats
    step_ring: Ints
    step_dx: Ints
    reach_words: int


def plan_search(grid: Grid) -> tuple[Layout, Neighbourhood]:
    """Return the ball to search on this grid, and a layout whose margins hold it."""
    (_, ny, nz), (sx, sy, sz) = grid.shape, grid.spacing_mm
    radius_mm = min(_WINDOW * min(sx, sy, sz), math.sqrt(_RINGS * sy * sz * 4 / math.pi))
    reach_y, reach_z = min(int(radius_mm / sy), ny - 1), min(int(radius_mm / sz), nz - 1)
    layout = Layout.around(grid.shape, margin=(_WINDOW, reach_y, reach_z))

    dz, dy = np.divmod(np.arange((reach_z + 1) * (reach_y + 1)), reach_y + 1)
    ring_mm2 = (dy * sy) ** 2 + (dz * sz) ** 2
    rings = ring_mm2.argsort()[: np.count_nonzero(ring_mm2 < radius_mm**2)]
    dx_mm2 = (np.arange(65) * sx) ** 2

    step_mm2 = np.add.outer(ring_mm2[rings[: _STEPS + 1]], dx_mm2[: _STEPS + 1]).ravel()
    steps = step_mm2.argsort()[1 : _STEPS + 1]  # The shortest of all goes nowhere.
    steps = steps[step_mm2[steps] < radius_mm**2]
    return layout, Neighbourhood(
        ring_mm2=np.append(ring_mm2[rings], radius_mm**2),
        ring_dy_bytes=dy[rings] * layout.row_words * 8,
        ring_dz_bytes=dz[rings] * layout.slice_words * 8,
        dx_mm2=dx_mm2,
        step_mm=np.sqrt(step_mm2[steps]),
        step_ring=steps // (_STEPS + 1),
        step_dx=steps % (_STEPS + 1),
        reach_words=reach_z * layout.slice_words + (reach_y + 1) * layout.row_words,
    )


@compiled
def near_distances(
    source: Mask, target: Mask, canvas: Words, ball: Neighbourhood, distances_mm: Floats
) -> tuple[int, Ints]:
    """Fill `distances_mm` from the back, in no set order, with the distances that are not zero.

    Returns the number of voxels that lie on the target, and the bit positions of those left over.
    """
    for i in range(target.words.size):
        canvas[target.words[i]] = target.bits[i]

    left_over = np.empty(source.voxels, np.int64)
    unfilled = source.voxels
    on_target = left = 0
    for i in range(source.words.size):
        word = source.words[i]
        on_target += count_ones(source.bits[i] & canvas[word])
        pending = source.bits[i] & ~canvas[word]
        in_reach = target.words[0] - ball.reach_words <= word <= target.words[-1] + ball.reach_words
        step = 0
        while in_reach and step < ball.step_mm.size and count_ones(pending) >= _CROWD:
            settled = pending & _one_step_away(word, step, canvas, ball)
            for _ in range(count_ones(settled)):
                unfilled -= 1
                distances_mm[np.uint64(unfilled)] = ball.step_mm[step]
            pending ^= settled
            step += 1
        while pending and in_reach:
            best_mm2 = _nearest_mm2(word * 64 + trailing_zeros(pending), canvas, ball)
            if best_mm2 == ball.ring_mm2[-1]:
                break  # A miss is the dearest search, and the word's other voxels would probably miss too.
            unfilled -= 1
            distances_mm[unfilled] = math.sqrt(best_mm2)
            pending &= pending - _ONE
        while pending:
            left_over[left] = word * 64 + trailing_zeros(pending)
            left += 1
            pending &= pending - _ONE

    for i in range(target.words.size):
        canvas[target.words[i]] = 0
    return on_target, left_over[:left]


@compiled
def _one_step_away(word: int, step: int, canvas: Words, ball: Neighbourhood) -> np.uint64:
    """Return the voxels of a word that have a painted voxel at this step, in any of its eight directions."""
    ring, dx = np.uint64(ball.step_ring[step]), np.uint64(ball.step_dx[step])
    level = _ring_bits(8 * word, ring, canvas, ball)
    if dx == 0:
        return level
    before, after = _ring_bits(8 * word - 8, ring, canvas, ball), _ring_bits(8 * word + 8, ring, canvas, ball)
    carried = np.uint64(64) - dx
    return level << dx | before >> carried | level >> dx | after << carried


@compiled
def _nearest_mm2(position: int, canvas: Words, ball: Neighbourhood) -> float:
    """Return the squared distance to the nearest painted voxel, capped at the ball's squared radius."""
    byte, shift = (position - _WINDOW) >> 3, np.uint64((position - _WINDOW) & 7)
    best_mm2: float = ball.ring_mm2[-1]
    ring = np.uint64(0)
    while ball.ring_mm2[ring] < best_mm2:
        window = _ring_bits(byte, ring, canvas, ball) >> shift
        # Bits beyond the window may belong to another row, but they lie outside the ball and never win.
        dx = min(
            trailing_zeros(window >> np.uint64(_WINDOW)), leading_zeros(window << np.uint64(63 - _WINDOW))
        )
        best_mm2 = min(best_mm2, ball.ring_mm2[ring] + ball.dx_mm2[np.uint64(dx)])
        ring += _ONE
    return best_mm2


@compiled
def _ring_bits(byte: int, ring: np.uint64, canvas: Words, ball: Neighbourhood) -> np.uint64:
    """Return the 64 bits that are level with a byte of the canvas, OR-ed over the ring's four rows."""
    dy, dz = ball.ring_dy_bytes[ring], ball.ring_dz_bytes[ring]
    below = word_at(canvas, byte - dz - dy) | word_at(canvas, byte - dz + dy)
    above = word_at(canvas, byte + dz - dy) | word_at(canvas, byte + dz + dy)
    return below | above

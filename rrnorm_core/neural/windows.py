"""The windows of a text. A term scores by its best one, so a text may hold several diagnoses."""

from functools import cache

import numpy as np

FINE = ((2, 1), (3, 1), (4, 1), (6, 1), (8, 2), (11, 2), (15, 3), (20, 4))
"""Width and stride, in tokens, of the windows that score a candidate."""
COARSE = ((4, 3), (8, 4), (15, 8))
"""The same for the windows that search the whole termbase."""
SCALE, BAR = 20.0, 0.6
"""A cosine's logit is the scale times its lead over the bar."""
Shapes = tuple[tuple[int, int], ...]


@cache
def windows(length: int, shapes: Shapes) -> np.ndarray:
    """Start and end of a sequence's windows: the whole first, then those of each shape."""
    found = [(0, length)]
    for width, stride in shapes:
        if width < length - 1:
            starts = [*range(1, length - width, stride), length - width]
            found += [(start, start + width) for start in starts]
    return np.array(found)


@cache
def members(length: int, shapes: Shapes) -> np.ndarray:
    """A row for each window, with 1 at its tokens."""
    (start, end), token = windows(length, shapes).T[..., None], np.arange(length)
    return ((start <= token) & (token < end)).astype(np.float32)


def pool(states: np.ndarray, shapes: Shapes = ()) -> np.ndarray:
    """The mean of each window of one sequence's states, as a unit vector."""
    sums = members(len(states), shapes) @ states
    return sums / np.sqrt(np.einsum("ij,ij->i", sums, sums)).clip(1e-12)[:, None]

"""Whole arrays of `text.spans.Positions`, each set held in one 64-bit integer."""

import numpy as np

_ONE = np.uint64(1)
_BITS = np.unpackbits(np.arange(1 << 16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16)
_COUNTS = _BITS.sum(axis=1, dtype=np.uint8)


def span(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The positions from `start` up to `end`."""
    return (_ONE << end.astype(np.uint64)) - (_ONE << start.astype(np.uint64))


def count(positions: np.ndarray) -> np.ndarray:
    """How many positions each set has."""
    quarters = _COUNTS[np.ascontiguousarray(positions)[..., None].view(np.uint16)]
    total = quarters[..., 0] + quarters[..., 1] + quarters[..., 2] + quarters[..., 3]
    return total.astype(np.float32)


def bounds(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and end of the shortest span round each set; zeros for an empty one."""
    smeared = positions.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        smeared |= smeared >> np.uint64(shift)
    start = count(smeared & ~positions & (positions - _ONE))
    return start.astype(np.int64), count(smeared).astype(np.int64)


def union(group: np.ndarray, positions: np.ndarray, groups: int) -> np.ndarray:
    """The union of each group's sets."""
    united = np.zeros(groups, np.uint64)
    np.bitwise_or.at(united, group, positions)
    return united

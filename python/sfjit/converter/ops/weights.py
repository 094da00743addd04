"""Rounds the constant factors of a sum."""
from __future__ import annotations

import numpy as np

from ..graph import Array

SUM_IN_32_BITS = 0x7F000000
NARROW_OPERAND = 2**15


def units(sizes: Array, operand: int, precision: int) -> Array:
    """For each sum, what a weight of 1 may become. The last axis has its weights' magnitudes.

    At precision 0 the sums of a 16-bit operand fit 32 bits, at 1 the weights fit 16, and at 2 the
    sums fit 62. An operand that is wide anyway takes the last.
    """
    peaks, totals = sizes.max(-1), sizes.sum(-1)
    is_wide = precision == 2 or operand > NARROW_OPERAND
    room = (SUM_IN_32_BITS if precision == 0 and not is_wide else 2**61) / max(operand, 1)
    with np.errstate(divide="ignore"):
        # Each weight may round up by a half.
        by_total = np.maximum(room - (sizes > 0).sum(-1) / 2, room / 2) / totals
        return np.asarray(np.minimum((2**31 - 1 if is_wide else 32767) / peaks, by_total))

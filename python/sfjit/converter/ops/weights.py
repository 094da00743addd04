"""Rounds the constant factors of a sum."""
from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..graph import Array, Shape

SUM_IN_32_BITS = 0x7F000000
NARROW_OPERAND = 2**15
MOST_CORRELATIONS, ROWS_OF_A_CALL = 1 << 21, 256
LEAST_DAMPING = 0.01


def units(sizes: Array, operand: int, precision: int, extra: Array | float = 0) -> Array:
    """For each sum, what a weight of 1 may become. The last axis has its weights' magnitudes.

    At precision 0 the sums of a 16-bit operand fit 32 bits, at 1 the weights fit 16, and at 2 the
    sums fit 62. An operand that is wide anyway takes the last. `extra` is more that a sum holds.
    """
    peaks, totals = sizes.max(-1), sizes.sum(-1) + extra
    is_wide = precision == 2 or operand > NARROW_OPERAND
    room = (SUM_IN_32_BITS if precision == 0 and not is_wide else 2**61) / max(operand, 1)
    with np.errstate(divide="ignore"):
        # Each weight may round up by a half.
        by_total = np.maximum(room - (sizes > 0).sum(-1) / 2, room / 2) / totals
        return np.asarray(np.minimum((2**31 - 1 if is_wide else 32767) / peaks, by_total))


class Correlations:
    """Between the terms of a sum, on the samples.

    They let the weights that are still to be rounded make up for the errors of those that have
    been, as noise shaping does in a converter. Terms that move together, as neighbouring pixels
    do, then add far less error than each weight rounded to its nearest would.
    """

    def __init__(self, operand: Shape, weights: Shape, summed_axes: int) -> None:
        kept = range(len(weights) - summed_axes)
        groups = [axis for axis in kept if operand[axis] > 1 and weights[axis] > 1]
        self._order = [*groups, *(axis for axis in range(len(weights)) if axis not in groups)]
        self._groups, self._rank = math.prod(weights[axis] for axis in groups), len(groups)
        self._depth, self._rows, self._summed_axes = math.prod(weights[len(kept):]), 0, summed_axes
        is_small = self._groups * self._depth**2 <= MOST_CORRELATIONS
        is_whole = operand[len(kept):] == weights[len(kept):]
        self._sums = np.zeros((self._groups, self._depth, self._depth) if is_small and is_whole
                              else 0)
        self._feedback: Array | None = None
        self._random = np.random.default_rng(0)

    def add(self, operand: Array) -> None:
        if not self._sums.size:
            return
        terms: Any = operand.transpose(self._order)
        places = terms.shape[self._rank:terms.ndim - self._summed_axes]
        if math.prod(places) > ROWS_OF_A_CALL:
            terms = terms[(*[slice(None)] * self._rank,
                           *(self._random.integers(size, size=ROWS_OF_A_CALL) for size in places))]
        rows = terms.reshape(self._groups, -1, self._depth)
        self._sums += rows.swapaxes(1, 2) @ rows
        self._rows += rows.shape[1]

    def feedback(self) -> Array:
        """Row k has how much of weight k's error each later one takes, by least squares."""
        if self._feedback is None:
            power = np.trace(self._sums, 0, 1, 2)[:, None, None] / self._depth
            # Few rows show correlations that are only chance, and new data would not have them.
            damping = LEAST_DAMPING + 4 * self._depth / self._rows
            damped = self._sums / np.where(power > 0, power, 1) + damping * np.eye(self._depth)
            upper = np.linalg.cholesky(np.linalg.inv(damped)).swapaxes(1, 2)
            self._feedback = upper / np.diagonal(upper, 0, 1, 2)[:, :, None]
        return self._feedback

    def rounded(self, weights: Array, largest: int) -> Array:
        if not self._rows:
            return np.asarray(np.rint(weights))
        ordered, feedback = weights.transpose(self._order), self.feedback()
        wanted = ordered.reshape(self._groups, -1, self._depth).swapaxes(1, 2)
        ints, errors = np.empty(wanted.shape), np.empty(wanted.shape)
        for k in range(self._depth):
            own = wanted[:, k] - (feedback[:, None, :k, k] @ errors[:, :k])[:, 0]
            ints[:, k] = np.clip(np.rint(own), -largest, largest)
            errors[:, k] = own - ints[:, k]
        return ints.swapaxes(1, 2).reshape(ordered.shape).transpose(np.argsort(self._order))

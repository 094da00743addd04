"""Matrix products and reductions, over the last axes of operands that broadcast."""
from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _language as sf
from ..._control import fori_loop
from ..._dtypes import DType, int32, int64
from ..addresses import compressed
from ..fixed import Fixed, log2_up, product
from ..graph import WIDEST_TILE, Array, Constant, History, Node, Shape, Tiled
from .arithmetic import Values
from .weights import NARROW_OPERAND, units

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

BAND_COLUMNS, MOST_BANDS = 4, 16
MOST_COLUMN_SHIFT = 14


def contracted(a: Array, b: Array, shape: Shape) -> Array:
    """The product of two arrays of one rank, summed over each axis that `shape` has as 1."""
    def axes(sizes: Shape) -> list[int]:
        return [axis for axis, size in enumerate(sizes) if size > 1]

    kept = [axis for axis in axes(shape) if a.shape[axis] > 1 or b.shape[axis] > 1]
    total = np.einsum(a.squeeze(), axes(a.shape), b.squeeze(), axes(b.shape), kept,
                      optimize=a.size + b.size > 4096)
    return np.broadcast_to(np.reshape(total, [size if axis in kept else 1
                                              for axis, size in enumerate(shape)]), shape)


class Reduction(Tiled):
    def __init__(self, summed_axes: int, *operands: Node) -> None:
        whole = np.broadcast_shapes(*(each.shape for each in operands))
        super().__init__(whole[:-summed_axes], *operands)
        self.summed_axes, self.lengths = summed_axes, whole[-summed_axes:]
        self.depth, self.products = math.prod(self.lengths), math.prod(whole)
        self.axes = tuple(range(-summed_axes, 0))

    def spread(self, value: Array) -> Array:
        return np.expand_dims(value, self.axes)

    def fold(self, step: Step, start: int, add: Callable[[Any, tuple[Any, ...]], Any],
             more: Sequence[int] = ()) -> Any:
        """`add` takes the result so far, and an index into the operands and any `more` axes."""
        def along(index: tuple[Any, ...], rest: Sequence[Any], total: Any) -> Any:
            if not rest:
                return add(total, index)
            return fori_loop(0, rest[0], lambda k, so_far: along((*index, k), rest[1:], so_far),
                             total)

        shape = np.broadcast_shapes(*(np.shape(each) for each in step.index))
        return along(step.index, (*self.lengths, *more), sf.full(shape, start, int64))

    def operand(self, step: Step, at: int, ints: Any) -> Fixed:
        """With that operand's scale, exponent and bound."""
        index = (*step.index, *[0] * self.summed_axes)
        return replace(step.source(self.operands[at]).as_fixed(step, ints, index),
                       is_normalized=False)

    def term(self, step: Step, at: int, index: tuple[Any, ...]) -> Any:
        return step.source(self.operands[at]).ints(step, index)[0]


class Sum(Reduction):
    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0].sum(self.axes))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [self.spread(gradient)]

    def term_size(self, peaks: Sequence[float]) -> float:
        return peaks[0]

    def lower(self, step: Step) -> Fixed:
        step.tile(self.shape)
        total = self.operand(step, 0, self.fold(
            step, 0, lambda total, index: total + self.term(step, 0, index)))
        return replace(total, bound=total.bound * self.depth)


class Peak(Reduction):
    """The greatest for a sign of 1, and the least for -1."""

    def __init__(self, summed_axes: int, operand: Node, sign: int) -> None:
        super().__init__(summed_axes, operand)
        self.sign, self.is_bool = sign, operand.is_bool

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray((np.max if self.sign > 0 else np.min)(values[0], self.axes))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        winners = values[0] == self.spread(result)
        return [self.spread(gradient / winners.sum(self.axes)) * winners]

    def lower(self, step: Step) -> Fixed:
        step.tile(self.shape)
        better = sf.maximum if self.sign > 0 else sf.minimum
        start = -self.sign * step.source(self.operands[0]).stored.bound
        return self.operand(step, 0, self.fold(
            step, start, lambda best, index: better(best, self.term(step, 0, index))))


class Dot(Reduction):
    """The sum of the products of two operands of one rank."""

    def forward(self, values: Values, history: History) -> Array:
        return contracted(values[0], values[1], self.shape + (1,) * self.summed_axes).reshape(
            self.shape)

    def backward(self, gradient: Array, values: Values, result: Array,
                 history: History) -> list[Array | float]:
        return [0 if isinstance(node, Constant) else
                contracted(self.spread(gradient), other, node.shape)
                for node, other in zip(self.operands, reversed(values))]

    def degree(self, degrees: Sequence[float]) -> float:
        return sum(degrees)

    def term_size(self, peaks: Sequence[float]) -> float:
        return peaks[0] * peaks[1]

    def lower(self, step: Step) -> Fixed:
        step.tile_for_sum(self.shape)
        a, b = (self.operand(step, at, 0) for at in (0, 1))
        shifts = [0, 0]
        while a.bits - shifts[0] + b.bits - shifts[1] + log2_up(self.depth) > 61:
            shifts[a.bits - shifts[0] < b.bits - shifts[1]] += 1

        def add(total: Any, index: tuple[Any, ...]) -> Any:
            x, y = (replace(each, ints=self.term(step, at, index)).shifted(shifts[at])
                    for at, each in enumerate((a, b)))
            return total + x.ints * y.ints

        each = product(a.shifted(shifts[0]), b.shifted(shifts[1]))
        return replace(each, ints=self.fold(step, 0, add), bound=each.bound * self.depth)


class Weighted(Dot):
    """Its second operand is a constant, which is as long as the first along the summed axes."""

    precisions = 3

    def __init__(self, summed_axes: int, operand: Node, weights: Constant) -> None:
        super().__init__(summed_axes, operand, weights)
        self.weights = weights.value
        self.bands = self.find_bands()
        if self.bands:
            rows = self.size // self.shape[-1]
            self.products = rows * sum(len(columns) * len(terms) for columns, terms in self.bands)

    def term_size(self, peaks: Sequence[float]) -> float:
        return 0  # its greatest weights may well be for the least of its operand

    def takes_any_scales(self) -> bool:
        return True

    def find_bands(self) -> list[tuple[range, range]]:
        """Each few columns, with the terms outside which their weights are 0. It gives none unless
        that leaves out half of the products."""
        columns = self.shape[-1] if self.shape else 1
        is_matrix = self.weights.size == columns * self.depth and self.weights.shape[-2:] == (
            columns, self.depth) and self.operands[0].shape[-2] == 1
        if self.summed_axes > 1 or not is_matrix or not BAND_COLUMNS < columns <= WIDEST_TILE:
            return []
        width, bands = BAND_COLUMNS * math.ceil(columns / BAND_COLUMNS / MOST_BANDS), []
        for first in range(0, columns, width):
            used = np.flatnonzero(self.weights.reshape(columns, -1)[first:first + width].any(0))
            bands.append((range(columns)[first:first + width],
                          range(used[0], used[-1] + 1) if used.size else range(1)))
        return bands if 2 * sum(len(a) * len(b) for a, b in bands) < self.weights.size else []

    def rounded(self, weights: Array, operand: int, precision: int) -> tuple[Array, float, Array]:
        """The ints, their unit, and for each column the power of two that it has on top."""
        kept = weights.shape[:-self.summed_axes]
        allowed = units(np.abs(weights).reshape(*kept, -1), operand, precision)
        unit = float(allowed.min()) if weights.any() else 1
        shifts = np.log2(np.where(np.isfinite(allowed), allowed, unit) / unit).astype(int)
        shifts = np.minimum(shifts, MOST_COLUMN_SHIFT) * (shifts.max() > 1)
        return np.rint(np.ldexp(weights * unit, self.spread(shifts))), unit, np.asarray(shifts)

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        ints, unit, shifts = self.rounded(self.weights, NARROW_OPERAND, precision)
        errors = np.ldexp(ints / unit, -self.spread(shifts)) - self.weights
        return self.forward([values[0], errors], {})**2

    def lower(self, step: Step) -> Fixed:
        step.tile_for_sum(self.shape)
        source, weights = step.source(self.operands[0]), self.weights
        addresses, channel_shifts = source.exponent_addresses, source.stored.format.shifts
        if addresses and channel_shifts is not None and any(map(addresses.varies_along, self.axes)):
            weights = np.ldexp(weights, -channel_shifts.ravel()[compressed(addresses.offsets())])
            value = Fixed(0, source.stored.scale, source.stored.bound)
        else:
            value = self.operand(step, 0, 0)
        ints, unit, shifts = self.rounded(weights, value.bound, step.precision(self))

        sums = np.abs(ints).sum(self.axes)
        if self.bands:
            total = self.by_bands(step, ints, int32 if value.bound * sums.max() < 2**31 else int64)
        else:
            total = self.fold(step, 0, lambda total, index: total + self.term(step, 0, index)
                              * step.constant(ints, index))
        return replace(value, ints=total >> step.constant(shifts) if shifts.any() else total,
                       scale=value.scale / unit,
                       bound=value.bound * math.ceil(np.ldexp(sums, -shifts).max()))

    def by_bands(self, step: Step, ints: Array, dtype: DType) -> Any:
        """A sum for each band, which come together as one tile of whole rows."""
        shape = np.broadcast_shapes(*map(np.shape, step.index))
        rows = sf.arange(0, math.prod(shape[:-1])).reshape(*shape[:-1], 1) * shape[-1]
        totals = sf.shared(math.prod(shape), dtype)
        for columns, terms in self.bands:
            own = ints[..., columns.start:columns.stop, terms.start:terms.stop]
            lanes = sf.arange(0, len(columns))

            def add(k: Any, total: Any) -> Any:
                term = self.term(step, 0, (*step.index[:-1], 0, terms.start + k))
                return total + term * step.constant(own, (*step.index[:-1], lanes, k))

            totals[rows + columns.start + lanes] = fori_loop(
                0, len(terms), add, sf.zeros((*shape[:-1], len(columns)), int64))
        return totals[rows + step.index[-1]]

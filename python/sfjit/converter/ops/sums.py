"""Matrix products and reductions, over the last axes of operands that broadcast."""
from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _language as sf
from ..._control import fori_loop
from ..._dtypes import int64
from ..addresses import compressed
from ..fixed import Fixed, log2_up, product
from ..graph import Array, Constant, History, Node, Shape, Tiled
from .arithmetic import Values
from .weights import NARROW_OPERAND, units

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

WIDEST_TILE = 256  # which leaves room for rows that share their weights
BAND_COLUMNS = 8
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
             lengths: Sequence[Any] | None = None) -> Any:
        """`add` takes the result so far, and an index into the operands."""
        def along(index: tuple[Any, ...], rest: Sequence[Any], total: Any) -> Any:
            if not rest:
                return add(total, index)
            return fori_loop(0, rest[0], lambda k, so_far: along((*index, k), rest[1:], so_far),
                             total)

        shape = np.broadcast_shapes(*(np.shape(each) for each in step.index))
        return along(step.index, lengths or self.lengths, sf.full(shape, start, int64))

    def operand(self, step: Step, at: int, ints: Any) -> Fixed:
        """With that operand's scale, exponent and bound."""
        return step.source(self.operands[at]).as_fixed(step, ints,
                                                       (*step.index, *[0] * self.summed_axes))

    def term(self, step: Step, at: int, index: tuple[Any, ...]) -> Any:
        return step.source(self.operands[at]).ints(step, index)[0]


class Sum(Reduction):
    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0].sum(self.axes))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [self.spread(gradient)]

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

    def lower(self, step: Step) -> Fixed:
        step.tile(self.shape, WIDEST_TILE)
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
        if self.bands is not None:
            self.products = self.products * int(self.bands[1].mean()) // self.depth

    def takes_any_scales(self) -> bool:
        return True

    def find_bands(self) -> Array | None:
        """For each few columns, the first weight that is not 0 and the count from there, if that
        leaves out most."""
        columns = self.shape[-1] if self.shape else 1
        if self.summed_axes > 1 or columns <= BAND_COLUMNS or (
                self.weights.size != columns * self.depth or self.weights.shape[-2] != columns):
            return None
        used = np.logical_or.reduceat(self.weights.reshape(columns, -1) != 0,
                                      np.arange(0, columns, BAND_COLUMNS))
        firsts = used.argmax(1)
        counts = np.where(used.any(1), self.depth - used[:, ::-1].argmax(1) - firsts, 1)
        return np.array([firsts, counts]) if counts.mean() < self.depth / 3 else None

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
        step.tile(self.shape, WIDEST_TILE if self.bands is None else BAND_COLUMNS,
                  is_ragged=self.bands is not None)
        source, weights = step.source(self.operands[0]), self.weights
        addresses, channel_shifts = source.exponent_addresses, source.stored.format.shifts
        if addresses and channel_shifts is not None and any(map(addresses.varies_along, self.axes)):
            weights = np.ldexp(weights, -channel_shifts.ravel()[compressed(addresses.offsets())])
            value = Fixed(0, source.stored.scale, source.stored.bound)
        else:
            value = self.operand(step, 0, 0)
        ints, unit, shifts = self.rounded(weights, value.bound, step.precision(self))

        first: Any = 0
        lengths = None
        if self.bands is not None:
            first, *lengths = (step.table(each)[step.program[-1]] for each in self.bands)

        def add(total: Any, index: tuple[Any, ...]) -> Any:
            index = (*index[:-1], first + index[-1])
            return total + self.term(step, 0, index) * step.constant(ints, index)

        total = self.fold(step, 0, add, lengths)
        return replace(value, ints=total >> step.constant(shifts) if shifts.any() else total,
                       scale=value.scale / unit, bound=value.bound * math.ceil(
                           np.ldexp(np.abs(ints).sum(self.axes), -shifts).max()))

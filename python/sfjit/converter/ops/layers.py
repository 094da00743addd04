"""A trained layer: a sum by constant weights, with a bias."""
from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..fixed import Fixed
from ..graph import Array, Constant, History, Node
from .arithmetic import Values
from .sums import MOST_COLUMN_SHIFT, Dot
from .weights import NARROW_OPERAND, Correlations, units

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step


class Level(NamedTuple):
    largest: int  # of a weight, unless its sum fits 32 bits with more
    # Roughly the cycles beyond the first level's.
    for_a_product: float
    for_a_sum: float


# A sum that outgrows 32-bit lanes empties them as often as its largest product demands.
LEVELS = (Level(0, 0, 0), Level(2**12, 1 / 400, 0.4), Level(2**15 - 1, 1 / 100, 0.7),
          Level(2**31 - 1, 1 / 6, 1))


@dataclass
class Rounding:
    """A weight is its int over `unit * 2**shift`, with a shift for each output channel."""

    ints: Array
    unit: float
    shifts: Array


class Layer(Dot):
    """Its weights are rounded for data like the samples, which suits a network and not a filter."""

    precisions = len(LEVELS)

    def __init__(self, summed_axes: int, operand: Node, weights: Constant) -> None:
        super().__init__(summed_axes, operand, weights)
        self.weights = weights.value
        self.bias = np.zeros(self.weights.shape[:-summed_axes])
        self._correlations = Correlations(operand.shape, weights.shape, summed_axes)
        self._errors: dict[int, Array] = {}  # by precision
        # As the last lowering found them, so that the budget weighs the roundings that it will get.
        self._phase, self._bias_as_weight = 1.0, self.bias

    def takes(self, constant: Array) -> bool:
        """Whether it has one value for each output channel."""
        return np.broadcast_shapes(self.bias.shape, constant.shape) == self.bias.shape

    def forward(self, values: Values, history: History) -> Array:
        return super().forward([values[0], self.weights], history) + self.bias

    def backward(self, gradient: Array, values: Values, result: Array,
                 history: History) -> list[Array | float]:
        return super().backward(gradient, [values[0], self.weights], result, history)

    def observe(self, values: Values) -> None:
        self._correlations.add(values[0])

    def term_size(self, peaks: Sequence[float]) -> float:
        return 0

    def cost(self, precision: int) -> float:
        level = LEVELS[precision]
        return self.products * level.for_a_product + self.size * level.for_a_sum

    def takes_exponents(self) -> bool:
        return False

    def aims_at_goal(self) -> bool:
        return True

    def takes_pairs(self) -> bool:
        return True

    def rounded(self, operand: int, precision: int, extra: Array | float) -> Rounding:
        """`extra` is what else a sum holds, as a weight. The unit is the phase times some 2**k."""
        sizes = np.abs(self.weights).reshape(*self.bias.shape, -1)
        largest = LEVELS[precision].largest
        allowed = units(sizes, operand, 2 * (largest > 2**15), extra)
        if 0 < largest < 2**15:
            allowed = np.maximum(allowed, units(sizes, operand, 1, extra) * (largest / 32767))
        unit = float(allowed.min()) if self.weights.any() else 1
        unit = math.ldexp(self._phase, math.floor(math.log2(unit / self._phase)))
        shifts = np.minimum(np.log2(allowed / unit), MOST_COLUMN_SHIFT).astype(int)
        scaled = np.ldexp(self.weights * unit, self.spread(shifts))
        is_narrow = np.abs(scaled).max() <= 32767
        return Rounding(self._correlations.rounded(scaled, 32767) if is_narrow else np.rint(scaled),
                        unit, np.asarray(shifts))

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        if precision == self.precisions - 1:
            return np.zeros(())
        if precision not in self._errors:
            own = self.rounded(NARROW_OPERAND, precision, self._bias_as_weight)
            self._errors[precision] = np.ldexp(own.ints / own.unit,
                                               -self.spread(own.shifts)) - self.weights
        return super().forward([values[0], self._errors[precision]], {})**2

    def lower(self, step: Step) -> Fixed:
        step.tile_for_sum(self.shape)
        source = step.source(self.operands[0])
        low_bits, precision = source.stored.format.low_bits, step.precision(self)
        scale = math.ldexp(source.stored.scale, low_bits)
        bound = NARROW_OPERAND if low_bits else max(source.stored.bound, 1)
        self._phase, self._bias_as_weight = scale / step.goal, np.abs(self.bias) / (scale * bound)
        lows = np.ldexp(np.abs(self.weights).sum(self.axes), -low_bits) if low_bits else 0
        own = self.rounded(bound, precision, self._bias_as_weight + lows)

        ints = own.ints
        if low_bits:  # each weight comes again, shifted, for the low part of its operand
            ints = np.stack([ints, np.rint(np.ldexp(ints, -low_bits))], -1)
        total = self.fold(step, 0, lambda total, index: total + source.stored_ints(step, index)
                          * step.constant(ints, index), [2] * bool(low_bits))
        worst = np.abs(ints).reshape(*self.bias.shape, -1).sum(-1) * float(bound)

        # One shift, which rounds, takes each channel to the scale at which it will be stored.
        to_goal = round(math.log2(step.goal * own.unit / scale))
        down = min(max(to_goal, 0), 40) if step.only_clamps else 0
        shifts = own.shifts + down
        bias = np.ldexp(self.bias * own.unit / scale, own.shifts) + np.ldexp(0.5, shifts) * (
            shifts > 0)
        # A sum that may fill its 32-bit lanes makes room for the bias first.
        early = min(2, int(shifts.min())) * bool(worst.max() + np.abs(bias).max() >= 2**31 - 1)
        worst = worst + np.abs(bias) + 2**early
        total = (total >> early) + step.constant(np.rint(np.ldexp(bias, -early)))
        return Fixed(total >> step.constant(shifts - early), math.ldexp(scale / own.unit, down),
                     math.ceil(np.ldexp(worst * (1 + 2**-40), -shifts).max()) + 1)

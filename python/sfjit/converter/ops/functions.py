"""Roots, reciprocals, logarithms and powers, by the library's helpers."""
from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _language as sf
from ..._modules import kernels
from ..fixed import (Fixed, aligned, at_scale, count_saturation, cut, log2_up, product,
                     settled)
from ..graph import Array, Elementwise, History, Node
from ..limits import SPARE
from .arithmetic import Values, cut_variance

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

RESULT_BITS = 15, 28  # by precision; beyond that a proof cannot rule out a wrap in the helpers
# An operand that is negative by no more than this share of its limit is a rounded 0.
ROUNDING = 2**-12
HIGHEST_POWER = 380  # of two, which is beyond any tensor's peak


def floating(mantissa: Any, scale: float, bound: int, exponent: Any) -> Fixed:
    return Fixed(mantissa, scale, bound, (exponent,), has_row_exponent=False, is_normalized=True)


def deepest(value: Fixed) -> int:
    """An exponent beyond which the value is as good as 0."""
    return 256 + max(0, log2_up(value.worst))


def not_negative(value: Fixed, limit: float) -> Fixed:
    """One that is negative by more than a rounding is invalid."""
    slack = min(math.ceil(limit * ROUNDING / value.scale), value.bound)
    sf.isqrt(sf.minimum(value.ints + slack, 0))
    return replace(value, ints=sf.maximum(value.ints, 0))


def with_even_exponent(value: Fixed) -> tuple[Fixed, tuple[Any, ...]]:
    """Gives the value without its exponent, and half of that. It may lose its last bit."""
    if not value.exponents:
        return value, ()
    exponent = value.exponent
    return Fixed(value.ints >> (exponent & 1), value.scale, value.bound), (exponent >> 1,)


def nearest_root(square: Fixed) -> Fixed:
    root = sf.isqrt(square.ints)
    return Fixed(root + sf.where(square.ints - root * root > root, 1, 0), math.sqrt(square.scale),
                 math.isqrt(square.bound) + 1)


def log2(value: Fixed, bits: int) -> Fixed:
    """What has rounded to 0 counts as one unit."""
    logarithm = kernels.log2_of(sf.maximum(value.ints, 1), bits)
    start = round(math.log2(value.scale) * 2**bits)
    most = deepest(value) if value.exponents else 0
    if value.exponents:
        logarithm = logarithm - (sf.minimum(value.exponent, most) << bits)
    return Fixed(logarithm + start, 2.0**-bits,
                 max(abs(start - (most << bits)), abs(start + (value.bits << bits))))


def exp2(value: Fixed, step: Step, node: Node, is_unlimited: bool = False) -> Fixed:
    """With an exponent for each element. It saturates beyond the node's limit, if it has one."""
    precision = step.precision(node)
    bits = RESULT_BITS[precision] - 1 + precision
    value = settled(value, 2.0**(-bits - 3))
    top = log2_up(step.limits.of(node, 2**min(value.worst, 1000), SPARE))
    bottom = min(top, 0) - 128
    if is_unlimited:
        top = min(math.ceil(value.worst), HIGHEST_POWER)
    ends = [int(np.clip(end / value.scale, -value.bound, value.bound)) for end in (bottom, top)]
    if ends[1] < value.bound:
        count_saturation(value.ints > ends[1])
    value = Fixed(sf.clamp(value.ints, *ends), value.scale, max(-ends[0], ends[1]))
    mantissa, whole = kernels.exp2_of(at_scale(value, 2.0**(-bits - 3), 1).ints, bits + 3, bits)
    return floating(mantissa, 2.0**(top - bits), 2**(bits + 1), sf.maximum(top - whole, 0))


def reciprocal_root(value: Fixed, bits: int) -> Fixed:
    """Of ints that are not negative. It has an exponent for each element."""
    # The operand's exponent counts against this one, which must not become negative.
    lift = 0
    if value.exponents:
        lift = (log2_up(value.scale / value.floor) + 5 if value.floor else deepest(value)) // 2
    value, halves = with_even_exponent(value)
    mantissa, shift = kernels.rsqrt_of(value.ints, bits)
    if halves:
        shift = sf.maximum(shift + lift - halves[0], 0)
    return floating(mantissa, math.ldexp(value.scale**-0.5, lift - bits), 2**bits, shift)


class Function(Elementwise):
    precisions = 2

    def cost(self, precision: int) -> float:
        return precision * self.size

    def operand(self, step: Step) -> Fixed:
        """For a function of values that are not negative."""
        return not_negative(step.value(self.operands[0]), step.limits.of(self.operands[0]))


class SquareRoot(Function):
    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(np.sqrt(values[0]))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient / (2 * result)]

    def degree(self, degrees: Sequence[float]) -> float:
        return degrees[0] / 2

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> float:
        return math.ldexp(limits.of(self), -RESULT_BITS[precision])**2 / 6

    def lower(self, step: Step) -> Fixed:
        value, bits = self.operand(step), 2 * RESULT_BITS[step.precision(self)]
        limit = step.limits.of(self.operands[0], value.worst, SPARE if bits > 31 else 1)
        value = cut(value, limit, bits)
        even, halves = with_even_exponent(value.shifted(min(0, value.bits - bits)))
        return replace(nearest_root(even), exponents=halves,
                       has_row_exponent=value.has_row_exponent)


class SquaredMagnitude(Function):
    """Of a complex value. With 16-bit parts it is exact in 32 bits."""

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0].real**2 + values[0].imag**2)

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [2 * gradient * values[0]]

    def degree(self, degrees: Sequence[float]) -> float:
        return 2 * degrees[0]

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        return np.asarray(4 * result * cut_variance(self.operands[0], values[0], precision, limits))

    def lower(self, step: Step) -> Fixed:
        parts = step.factors(self.operands[0], step.precision(self))
        re, im = (product(each, each) for each in parts)
        return replace(re, ints=re.ints + im.ints, bound=re.bound + im.bound)


class Magnitude(SquaredMagnitude):
    """Its middle precision cuts each element to 16 bits by a shift of its own."""

    precisions = 3

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(np.abs(values[0]))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [np.where(result > 0, gradient * values[0] / result, gradient)]

    def degree(self, degrees: Sequence[float]) -> float:
        return degrees[0]

    def cost(self, precision: int) -> float:
        return self.size * (0, 0.5, 3)[precision]

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        cutting = 2 * cut_variance(self.operands[0], values[0], min(precision, 1), limits)
        root = math.ldexp(limits.of(self), -15) * (precision == 0) + result * 2.0**-14
        return np.asarray(cutting + (precision < 2) * root**2 / 12)

    def lower(self, step: Step) -> Fixed:
        precision = step.precision(self)
        re, im = step.factors(self.operands[0], min(precision, 1))
        if precision < 2 and re.bound > 2**15:
            most = re.bits - 15
            shift = sf.maximum(sf.bit_length(sf.maximum(sf.abs(re.ints), sf.abs(im.ints))) - 15, 0)
            x, y = (sf.clamp(each.ints >> shift, -32767, 32767) for each in (re, im))
            # In two steps, the compiler can see that it fits 32 bits.
            ints = (sf.isqrt(x * x + y * y) << most) >> most - shift
            return replace(re, ints=ints, bound=46340 << most)
        square = Fixed(re.ints * re.ints + im.ints * im.ints, re.scale**2, 2 * re.bound**2)
        # The root of parts that have few bits would have as few.
        spare = max(0, (14, 14, 30)[precision] - re.bits)
        return replace(nearest_root(square.shifted(-2 * spare)), exponents=re.exponents,
                       has_row_exponent=re.has_row_exponent)


class Log2(Function):
    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(np.log2(values[0]))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient / (values[0] * math.log(2))]

    def degree(self, degrees: Sequence[float]) -> float:
        return 0

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> float:
        return 4.0**-RESULT_BITS[precision] / 4

    def lower(self, step: Step) -> Fixed:
        return log2(self.operand(step), RESULT_BITS[step.precision(self)])


class Normalized(Function):
    is_normalized = True

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        return np.asarray(result**2 * 4.0**(1 - RESULT_BITS[precision]))


class Exp2(Normalized):
    is_unlimited = False  # whether a user takes it at any size

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(np.exp2(values[0]))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient * result * math.log(2)]

    def degree(self, degrees: Sequence[float]) -> float:
        return 2

    def lower(self, step: Step) -> Fixed:
        return exp2(step.value(self.operands[0]), step, self, self.is_unlimited)


class Raised(Normalized):
    """An exponential plus a constant above 0, which keeps an exponent for each element. So in a
    logistic function or a softplus, the exponential may be far beyond any fixed range."""

    def __init__(self, operand: Exp2, constant: float) -> None:
        super().__init__(operand)
        self.constant, operand.is_unlimited = constant, True

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0] + self.constant)

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient]

    def lower(self, step: Step) -> Fixed:
        value, bits = step.value(self.operands[0]), RESULT_BITS[step.precision(self)]
        value = value.shifted(value.bits - bits - 2)
        # The constant is ints * 2**-own too. Where it is the larger, the scale grows to hold it.
        own = bits - log2_up(self.constant / value.scale)
        ints, lift = round(math.ldexp(self.constant / value.scale, own)), max(-own, 0)
        exponent = sf.minimum(value.exponent, own)
        total = (value.ints >> value.exponent - exponent) + (ints >> own - exponent)
        # A proof cannot see that one of the two keeps all its bits.
        return replace(floating(sf.maximum(total, 2), math.ldexp(value.scale, lift),
                                value.bound + ints, exponent + lift), floor=self.constant)


class Power(Normalized):
    """To -1 of any value, or to any other power of one that is not negative."""

    def __init__(self, operand: Node, power: float) -> None:
        super().__init__(operand)
        self.power = power

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0]**self.power)

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient * self.power * result / values[0]]

    def degree(self, degrees: Sequence[float]) -> float:
        # Its peak then comes from the operand's least value, of which the samples say little.
        return degrees[0] * self.power if self.power > 0 else 2

    def lower(self, step: Step) -> Fixed:
        bits = RESULT_BITS[step.precision(self)]
        if self.power == -0.5:
            return reciprocal_root(self.operand(step), bits)
        if self.power == -1:
            value = step.value(self.operands[0])
            root = reciprocal_root(replace(value, ints=sf.abs(value.ints)), bits)
            square = product(root, root)
            return replace(square, ints=sf.where(value.ints < 0, -square.ints, square.ints),
                           is_normalized=True)
        value = self.operand(step)
        result = exp2(log2(value, min(bits + 3, RESULT_BITS[1])).times(self.power), step, self)
        if self.power < 0:
            count_saturation(value.ints == 0)
            return result
        return replace(result, ints=sf.where(value.ints > 0, result.ints, 0))


class Ratio(Function):
    """Of a value to one that is no less, where neither is negative. 0 / 0 is 0."""

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0] / np.where(values[1] > 0, values[1], 1))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return gradient / values[1], -gradient * result / values[1]

    def degree(self, degrees: Sequence[float]) -> float:
        return 0

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> float:
        return 4.0**-RESULT_BITS[precision] / 3

    def lower(self, step: Step) -> Fixed:
        bits = RESULT_BITS[step.precision(self)]
        a, b = aligned([step.value(each) for each in self.operands],
                       step.limits.of(self.operands[1]), step.precision(self))
        excess = sf.maximum(sf.bit_length(b.ints) - (61 - bits), 0)
        quotient = (sf.minimum(a.ints, b.ints) >> excess << bits) // sf.maximum(b.ints >> excess, 1)
        return Fixed(sf.clamp(quotient, 0, 2**bits), 2.0**-bits, 2**bits)

"""Sums, products and choices, element by element, and the parts of complex values."""
from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _language as sf
from ..fixed import FACTOR_BITS, SUM_BITS, Fixed, aligned, product
from ..graph import Array, Constant, Elementwise, History, Node, Refusal

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

Values = Sequence[Array]


def cut_variance(node: Node, value: Array, precision: int, limits: Limits) -> Array | float:
    """Of the error with which an operand becomes a factor."""
    step = 2.0**-FACTOR_BITS[precision]
    if node.is_bool or node.is_in_memory:
        return 0
    if node.is_normalized:
        return np.asarray((value * step)**2)
    return np.asarray(np.minimum((limits.of(node) * step * 1.5)**2 / 12, np.abs(value)**2))


class AtOneScale(Elementwise):
    """An op whose operands are first brought to one scale."""

    precisions = 2

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        gains = sum(value**2 for node, value in zip(self.operands, values)
                    if not isinstance(node, Constant)) * 4.0**-FACTOR_BITS[precision]
        return np.asarray((gains + math.ldexp(limits.around(self), -SUM_BITS[precision])**2) / 12)

    def align(self, step: Step, nodes: Sequence[Node], low: float = -math.inf,
              high: float = math.inf) -> list[Fixed]:
        """A constant below `low` or above `high`, times the others' worst case, acts as that."""
        variables = [step.value(each) for each in nodes if not isinstance(each, Constant)]
        worst = max((each.worst or 1 for each in variables), default=1)
        constants = {each: np.clip(each.value, low * worst, high * worst)
                     for each in nodes if isinstance(each, Constant)}
        sizes = [float(np.abs(each).max()) for each in constants.values()]
        if not math.isfinite(sum(sizes)):
            raise Refusal("no format holds infinity or NaN; use a large number")
        limit = max(step.limits.around(self), *sizes, 0)
        if variables:
            variables = aligned(variables, limit, step.precision(self), sum(sizes),
                                min(filter(None, sizes), default=math.inf))
        like = variables[0] if variables else Fixed(0, math.ldexp(
            max(sizes) or 1, 1 - (FACTOR_BITS[0] * 2, SUM_BITS[1])[step.precision(self)]), 0)
        remaining = iter(variables)
        return [replace(step.rounded(constants[each], like.scale), exponents=like.exponents,
                        has_row_exponent=like.has_row_exponent)
                if isinstance(each, Constant) else next(remaining) for each in nodes]


class Add(AtOneScale):
    def __init__(self, a: Node, b: Node, sign: int = 1) -> None:
        super().__init__(a, b)
        self.sign = sign  # of b

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0] + values[1] if self.sign > 0 else values[0] - values[1])

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return gradient, gradient * self.sign

    def term_size(self, peaks: Sequence[float]) -> float:
        return max(peaks)

    def lower(self, step: Step) -> Fixed:
        a, b = self.align(step, self.operands)
        return replace(a, ints=a.ints + b.ints if self.sign > 0 else a.ints - b.ints,
                       bound=a.bound + b.bound, is_normalized=False)


class Extreme(AtOneScale):
    """The greater of two for a sign of 1, and the lesser for -1."""

    def __init__(self, a: Node, b: Node, sign: int) -> None:
        super().__init__(a, b)
        self.sign, self.is_bool = sign, a.is_bool and b.is_bool

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(np.maximum(*values) if self.sign > 0 else np.minimum(*values))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient * (value == result) for value in values]

    def as_they_are(self, step: Step) -> list[Fixed]:
        """A limit that is many steps large needs no finer scale than the value has."""
        node, limit = sorted(self.operands, key=lambda each: isinstance(each, Constant))
        if not isinstance(limit, Constant) or step.precision(self):
            return []
        value = step.value(node)
        steps = np.abs(limit.value) / value.scale
        is_fine = not value.exponents and ((2**13 <= steps) & (steps <= value.bound)).all()
        return [replace(value, floor=0), step.rounded(limit.value, value.scale)] if is_fine else []

    def lower(self, step: Step) -> Fixed:
        a, b = self.as_they_are(step) or self.align(
            step, self.operands, *((-1, math.inf) if self.sign > 0 else (-math.inf, 1)))
        return replace(a, ints=(sf.maximum if self.sign > 0 else sf.minimum)(a.ints, b.ints),
                       bound=max(a.bound, b.bound))


class Compare(AtOneScale):
    is_bool = True

    def __init__(self, a: Node, b: Node, relation: str) -> None:
        super().__init__(a, b)
        self.holds: Callable[[Any, Any], Any] = getattr(operator, relation)

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(self.holds(*values), float)

    def backward(self, gradient: Array, values: Values, result: Array,
                 history: History) -> Sequence[float]:
        return 0, 0

    def degree(self, degrees: Sequence[float]) -> float:
        return 0

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        return np.zeros(())

    def lower(self, step: Step) -> Fixed:
        a, b = self.align(step, self.operands, -2, 2)
        return Fixed(sf.where(self.holds(a.ints, b.ints), 1, 0), 1, 1)


class Select(AtOneScale):
    """Its operands are a bool, and the values for true and for false."""

    def __init__(self, condition: Node, a: Node, b: Node) -> None:
        super().__init__(condition, a, b)
        self.is_bool = a.is_bool and b.is_bool

    def forward(self, values: Values, history: History) -> Array:
        return np.where(values[0] != 0, values[1], values[2])

    def backward(self, gradient: Array, values: Values, result: Array,
                 history: History) -> Sequence[Array | float]:
        return 0, gradient * values[0], gradient * (1 - values[0])

    def lower(self, step: Step) -> Fixed:
        a, b = self.align(step, self.operands[1:])
        truth = step.factors(self.operands[0], 0)[0].ints
        return replace(a, ints=sf.where(truth != 0, a.ints, b.ints), bound=max(a.bound, b.bound))


class Gain(Elementwise):
    """A product with one number, other than 0. It only changes the scale."""

    def __init__(self, operand: Node, factor: float) -> None:
        super().__init__(operand)
        self.factor, self.is_normalized = factor, operand.is_normalized
        self.is_complex, self.ceiling = operand.is_complex, operand.ceiling * abs(factor)

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0] * self.factor)

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient * self.factor]

    def lower(self, step: Step) -> list[Fixed]:
        return [each.times(self.factor) for each in step.values[self.operands[0]]]


class Multiply(Elementwise):
    precisions = 2

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0] * values[1])

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return gradient * values[1], gradient * values[0]

    def degree(self, degrees: Sequence[float]) -> float:
        return sum(degrees)

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        a, b = (cut_variance(node, value, precision, limits)
                for node, value in zip(self.operands, values))
        return np.asarray(a * values[1]**2 + b * values[0]**2)

    def lower(self, step: Step) -> Fixed:
        # To round off one bit is biased, and a value that comes round again would drift with that.
        a, b = sorted(self.operands, key=lambda each: not each.is_in_memory)
        first = step.factors(a, step.precision(self), a.is_in_memory and a is not b)[0]
        return product(first, first if a is b else step.factors(b, step.precision(self))[0])


class Absolute(Elementwise):
    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(np.abs(values[0]))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [np.where(values[0] < 0, -gradient, gradient)]

    def lower(self, step: Step) -> Fixed:
        value = step.value(self.operands[0])
        return replace(value, ints=sf.abs(value.ints))


class Complex(Elementwise):
    """From its real part and its imaginary one, neither of which is a constant."""

    is_complex = True

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(values[0] + 1j * values[1])

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return gradient.real, gradient.imag

    def lower(self, step: Step) -> list[Fixed]:
        return [step.value(each) for each in self.operands]


class Part(Elementwise):
    def __init__(self, operand: Node, is_imaginary: bool) -> None:
        super().__init__(operand)
        self.is_imaginary = is_imaginary

    def forward(self, values: Values, history: History) -> Array:
        return values[0].imag if self.is_imaginary else values[0].real

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient * 1j if self.is_imaginary else gradient]

    def term_size(self, peaks: Sequence[float]) -> float:
        return peaks[0]

    def lower(self, step: Step) -> Fixed:
        return step.values[self.operands[0]][self.is_imaginary]

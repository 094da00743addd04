"""Any other smooth function of one value, as polynomials over the range of its operand."""
from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ... import _language as sf
from ..._modules import kernels
from ..fixed import Fixed, count_saturation, settled
from ..graph import Array, History, Node, Refusal
from .arithmetic import Values
from .functions import Function

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

# By precision, of the result and of the operand. The first keeps to 16-bit lanes.
BITS, OPERAND_BITS = (13, 17, 30), (15, 17, 30)
# The degrees and the pieces to try. Short tables stay in registers, and long ones take gathers.
SHAPES = [*((degree, pieces) for degree in range(2, 8) for pieces in (16, 32)),
          *((4, 64 << k) for k in range(7))]
FAR_ENDS = np.array([-1e30, 1e30])
WORST_FIT = 2**-12  # of the function's peak


@dataclass
class Fit:
    coefficients: Array  # by power, and then by piece
    pieces: int  # of the whole width
    peak: float
    error: float


class Smooth(Function):
    precisions = len(BITS)

    def __init__(self, operand: Node, function: Callable[[Array], Array],
                 ceiling: float = math.inf) -> None:
        """A function with a ceiling runs from one level to another, and so takes any operand."""
        super().__init__(operand)
        self._function, self.ceiling = function, ceiling

    def function(self, x: Array) -> Array:
        return np.asarray(self._function(x), float)

    def forward(self, values: Values, history: History) -> Array:
        return self.function(values[0])

    def slope(self, x: Array) -> Array:
        step = 1e-6 * (np.abs(x) + np.abs(x).mean()) + 1e-100
        return np.asarray((self.function(x + step) - self.function(x - step)) / (2 * step))

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [gradient * self.slope(values[0])]

    def degree(self, degrees: Sequence[float]) -> float:
        return min(degrees[0], 1)

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        reach, _ = self.reach(limits, limits.worst.get(self.operands[0], 1e9), precision)
        moved = self.slope(values[0]) * math.ldexp(reach, 1 - OPERAND_BITS[precision])
        return np.asarray(moved**2 + math.ldexp(limits.worst[self], 1 - BITS[precision])**2)

    def cost(self, precision: int) -> float:
        return self.size * (0, 1, 3)[precision]

    def reach(self, limits: Limits, worst: float, precision: int) -> tuple[float, bool]:
        """The magnitude of the operands that it takes, and whether it is flat beyond that."""
        flat = self.flat_from(worst or 1, precision)
        wanted = worst or 1 if self.ceiling < math.inf else limits.of(self.operands[0], worst)
        return min(wanted, flat), flat <= wanted

    def flat_from(self, reach: float, precision: int) -> float:
        """The magnitude beyond which the function no longer changes, as tanh does not."""
        edges = reach * 2.0**-np.arange(0, 48, 0.25)
        with np.errstate(all="ignore"):
            values = self.function(np.array([-edges, edges]))
            ends = self.function(FAR_ENDS[:, None])
            unit = math.ldexp(np.abs(values).max(), -BITS[precision] - 2)
            flat = (np.abs(values - ends) <= unit).all(0)
        count = int(np.argmin(np.append(flat & np.isfinite(values).all(), False)))
        return float(edges[count - 1]) if count else math.inf

    def fit(self, start: float, width: float, used: float, precision: int) -> Fit:
        """The first shape that leaves the error within a unit of the result, or else the last.
        Only the pieces in the share `used` of the width are kept."""
        for degree, pieces in SHAPES:
            nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
            checks, kept = np.linspace(-1, 1, 4 * degree + 3), np.arange(int(used * pieces) + 1)
            with np.errstate(all="ignore"):
                known, exact = (
                    self.function(start + (kept + (u[:, None] + 1) / 2) * width / pieces)
                    for u in (nodes, checks))
                coefficients = np.linalg.inv(np.vander(nodes, increasing=True)) @ known
                error = np.abs(np.vander(checks, degree + 1, True) @ coefficients - exact).max()
                peak = float(np.abs(coefficients).sum(0).max()) or 1
            if error <= peak * 2.0**-BITS[precision]:
                break
        return Fit(coefficients, pieces, peak, float(error))

    def ranges(self, limits: Limits, reach: float) -> Iterator[tuple[float, float]]:
        """The widest first. The others are for a function that has a pole or an end within it."""
        yield -reach, reach
        seen = limits.statistics[self.operands[0]]
        for margin in (1 / 2, 1 / 8, 1 / 64, 0):
            extra = (seen.high - seen.low or reach) * margin
            yield seen.low - extra, seen.high + extra

    def lower(self, step: Step) -> Fixed:
        precision, operand = step.precision(self), self.operands[0]
        bits, value = OPERAND_BITS[precision], step.value(operand)
        reach, is_flat = self.reach(step.limits, value.worst, precision)
        # A function that grows fast would leave few bits for the values that it mostly has.
        highest = 256 * step.limits.of(self, math.inf)
        value = settled(value, math.ldexp(reach, -bits - 1))
        for low, high in self.ranges(step.limits, reach):
            first, last = (int(np.clip(round(end / value.scale), -value.bound, value.bound))
                           for end in (low, high))
            length = max((last - first).bit_length(), 1)
            fit = self.fit(first * value.scale, math.ldexp(value.scale, length),
                           (last - first) / 2**length, precision)
            if fit.error <= fit.peak * WORST_FIT and fit.peak <= highest:
                break
        else:
            raise Refusal(f"{self.op.name} is not smooth enough between {low:g} and {high:g}, "
                          "where its operand lies, for polynomials to follow it")

        if not is_flat or (low, high) != (-reach, reach):
            count_saturation((value.ints < first) | (value.ints > last))
        # Half of what the shift drops is put back, as a last bit.
        position = sf.clamp(value.ints, first, last) - first
        position = (position << bits - length if length <= bits
                    else (position >> length - bits + 1 << 1) + 1)
        scale = math.ldexp(fit.peak, -BITS[precision] - 1)
        tables = [step.table(np.rint(each / scale)) for each in fit.coefficients]
        ints = kernels.piecewise(tables, position, bits - fit.pieces.bit_length() + 1)
        if self.ceiling < math.inf:  # a gate above 1 would make its loop grow
            ints = sf.clamp(ints, *sorted(int(end / scale) for end in self.function(FAR_ENDS)))
        return Fixed(ints, scale, 2**(BITS[precision] + 1) + 2 * len(tables))

"""Arithmetic on traced ints that stand for reals.

Each value carries a bound that holds for any input, and every op keeps its bound below 2**62. So
nothing wraps: where a bound is too large, the value saturates, and that is counted.
"""
from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .. import _language as sf
from .._modules import kernels

# By precision, in bits: a factor, so that a product fits lanes of 32 or of 64 bits,
FACTOR_BITS = 15, 31
# and what a sum keeps below its limit, at the least.
SUM_BITS = 20, 54
NARROW_LANES, WIDE_LANES = 31, 61


@dataclass(frozen=True, eq=False)
class Fixed:
    """The real `ints * scale / 2**sum(exponents)`, where abs(ints) <= bound.

    The exponents are traced, and not negative. Products, roots and logarithms take them as they
    are, which keeps the bits of a quiet row.
    """

    ints: Any
    scale: float
    bound: int
    exponents: tuple[Any, ...] = ()
    has_row_exponent: bool = True  # whether they are the same along the last axis
    # Whether the exponents keep the ints, or each row's peak, within a few bits of the bound.
    is_normalized: bool = False
    floor: float = 0  # the real's magnitude is never less

    @property
    def bits(self) -> int:
        return self.bound.bit_length()

    @property
    def worst(self) -> float:
        return self.bound * self.scale

    @property
    def exponent(self) -> Any:
        return functools.reduce(operator.add, self.exponents) if self.exponents else 0

    def has_exponent_of(self, other: Fixed) -> bool:
        return sorted(map(id, self.exponents)) == sorted(map(id, other.exponents))

    def times(self, factor: float) -> Fixed:
        """By a number other than 0, which costs at most a negation."""
        return replace(self, ints=self.ints if factor > 0 else -self.ints,
                       scale=self.scale * abs(factor), floor=self.floor * abs(factor))

    def shifted(self, shift: int) -> Fixed:
        """At a scale that is 2**shift times as coarse."""
        if shift == 0:
            return self
        return replace(self, ints=kernels.rounded(self.ints, min(shift, 62)),
                       scale=math.ldexp(self.scale, shift), bound=shifted_bound(self.bound, shift))


def shifted_bound(bound: int, shift: int) -> int:
    return (bound + (1 << shift - 1)) >> shift if shift > 0 else bound << -shift


def log2_up(ratio: float) -> int:
    """The ceiling, but not for an excess that is only a float's rounding."""
    return math.ceil(math.log2(max(ratio, 1e-300)) - 1e-9)


def is_power_of_two(ratio: float) -> bool:
    return abs(math.log2(ratio) - round(math.log2(ratio))) < 1e-12


def count_saturation(mask: Any) -> None:
    sf.from_code(sf.where(mask, 1 << 15, 0))


def saturated(value: Fixed, bound: int) -> Fixed:
    if value.bound <= bound:
        return value
    count_saturation(sf.abs(value.ints) > bound)
    return replace(value, ints=sf.clamp(value.ints, -bound, bound), bound=bound)


def settled(value: Fixed, resolution: float) -> Fixed:
    """With no exponent, at a scale that is no coarser than `resolution`."""
    if not value.exponents:
        return value
    room = max(0, log2_up(value.scale / resolution))
    scale = math.ldexp(value.scale, -room)
    if room == 0 or value.bits + room <= WIDE_LANES:
        return Fixed((value.ints << room) >> value.exponent, scale, value.bound << room)
    # The worst case is far beyond any real one, and does not fit beside that resolution.
    left = room - value.exponent
    up, down = sf.clamp(left, 0, WIDE_LANES), sf.maximum(-left, 0)
    most = 1 << WIDE_LANES - 1 >> up
    ints = value.ints >> down
    count_saturation(sf.abs(ints) > most)
    return Fixed(sf.clamp(ints, -most, most) << up, scale, 1 << WIDE_LANES - 1)


def shift_for(value: Fixed, limit: float, bits: int) -> int:
    """The least after which all up to the limit has so many bits."""
    if limit < value.worst and value.bits > bits:
        return max(0, log2_up(limit / value.scale / (2**bits - 1)))
    shift = max(0, value.bits - bits)
    # The lowest int of a type is one beyond its highest.
    if shift == 1 and value.bound == 2**bits:
        return 0
    return shift + (shifted_bound(value.bound, shift) >= 1 << bits)


def cut(value: Fixed, limit: float, bits: int) -> Fixed:
    """To so many bits and a sign: the top ones if it is normalized, and else those of the limit."""
    if value.bound > 2**bits and not value.is_normalized:
        value = settled(value, math.ldexp(limit, -bits - 2))
    shift = shift_for(value, math.inf if value.exponents else limit, bits)
    if shifted_bound(value.bound, shift) <= 2**bits:
        return value.shifted(shift)
    if bits == 15:
        codes = sf.to_code(sf.narrow(value.ints, shift))
        return Fixed(codes, math.ldexp(value.scale, shift), 32767)
    return saturated(value.shifted(shift), 2**bits - 1)


def commensurate(value: Fixed, scale: float, precision: int) -> Fixed:
    """At that scale times some power of two, which takes a multiplication unless it is there."""
    ratio = value.scale / scale
    if is_power_of_two(ratio):
        return value
    bits = FACTOR_BITS[precision or value.bits > 16] - (value.bits in (16, 32))
    shift = bits - log2_up(ratio)
    factor = min(round(math.ldexp(ratio, shift)), 2**bits - 1)
    ints, bound = value.ints, value.bound * factor
    if bound < 2**62:
        return replace(value, ints=ints * factor, scale=math.ldexp(scale, -shift), bound=bound)
    return replace(value, ints=(ints >> bits) * factor + ((ints & 2**bits - 1) * factor >> bits),
                   scale=math.ldexp(scale, bits - shift), bound=(bound >> bits) + 1)


def at_scale(value: Fixed, scale: float, precision: int) -> Fixed:
    """The caller sees to it that the bound fits."""
    value = commensurate(value, scale, precision)
    return replace(value.shifted(round(math.log2(scale / value.scale))), scale=scale)


def aligned(values: Sequence[Fixed], limit: float, precision: int, constant: float = 0,
            finest: float = math.inf) -> list[Fixed]:
    """At one scale, at which their sum fits, and so does a constant of that magnitude.

    `finest` is the least real that must not be lost. The constant leaves no room for exponents.
    """
    resolution = max(min(math.ldexp(limit, -SUM_BITS[precision]), finest / 256),
                     math.ldexp(limit, -SUM_BITS[1]))
    # A little coarser is better than a test for saturation.
    fitting = math.ldexp(sum(each.worst for each in values) + constant, 2 - WIDE_LANES)
    if precision and resolution < fitting <= min(resolution * 2**16, finest / 256):
        resolution = fitting
    if constant or not all(each.has_exponent_of(values[0]) for each in values):
        values = [settled(each, resolution) for each in values]

    def total() -> float:
        return sum(each.worst for each in values) + constant

    if values[0].exponents:
        resolution = math.ldexp(total(), 2 - (NARROW_LANES, WIDE_LANES)[precision])
    elif total() > math.ldexp(resolution, WIDE_LANES - 1):
        values = [saturated(each, math.ceil(8 * limit / each.scale)) for each in values]
    lanes = NARROW_LANES if total() <= math.ldexp(resolution, NARROW_LANES - 1) else WIDE_LANES

    lead = max(values, key=lambda each: each.bits)
    shift = log2_up(total() / lead.scale * 1.001) - lanes
    if not constant and all(is_power_of_two(each.scale / lead.scale) for each in values):
        enough = round(math.log2(min(each.scale for each in values) / lead.scale))  # to be exact
    else:
        enough = min(0, log2_up(resolution / lead.scale) - 8)
    scale = math.ldexp(lead.scale, max(shift, enough))
    return [replace(at_scale(each, scale, precision), floor=0) for each in values]


def product(a: Fixed, b: Fixed) -> Fixed:
    """Of factors that have been cut."""
    return Fixed(a.ints * b.ints, a.scale * b.scale, a.bound * b.bound, a.exponents + b.exponents,
                 a.has_row_exponent and b.has_row_exponent)

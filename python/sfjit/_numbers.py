"""Host numbers of every kind, in the few forms that the binding takes."""
from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any, Union

import numpy as np

from ._core import Literal
from ._errors import SFCompileError
from ._places import refuse

Real = int | float | Fraction | Decimal | np.integer | np.floating | np.bool_
Exact = Union[bool, int, float, Literal]


class Fixed(int):
    """What `fixed` gives for a number. Arithmetic on it gives a plain int, but for negation."""

    unrounded: float

    def __new__(cls, unrounded: float) -> Fixed:
        self = super().__new__(cls, round(unrounded))
        self.unrounded = unrounded
        return self

    def __neg__(self) -> Fixed:
        return Fixed(-self.unrounded)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fixed, (self.unrounded,)


def fits_an_int(number: int) -> bool:
    return -2**63 <= number < 2**63


def exact(number: Any) -> Exact | None:
    """With nothing rounded; None if it is no real number. An int keeps its size, however large."""
    if isinstance(number, np.ndarray) and number.ndim == 0:
        number = number[()]
    if isinstance(number, bool | np.bool_):
        return bool(number)
    if isinstance(number, float):
        return float(number)
    if isinstance(number, Integral):
        return int(number)
    if isinstance(number, Rational):
        return from_digits(Literal.fraction, number.numerator, number.denominator)
    if isinstance(number, Decimal):
        if number.is_finite():
            return from_digits(Literal.decimal, number)
        return math.nan if number.is_nan() else float(number)
    if isinstance(number, np.floating):
        if float(number) == number or not np.isfinite(number):
            return float(number)
        return from_digits(Literal.fraction, *number.as_integer_ratio())
    return None


def literal(number: Any) -> Exact | None:
    """As `exact`, but an integer that is too large for an int is taken as a real number."""
    value = exact(number)
    is_too_large = isinstance(value, int) and not fits_an_int(value)
    return from_digits(Literal.fraction, value, 1) if is_too_large else value


def from_digits(parse: Callable[..., Literal], *parts: object) -> Literal:
    with contextlib.suppress(SFCompileError, ValueError):  # sfjit's limit on digits, and Python's
        return parse(*map(str, parts))
    refuse("this number has too many digits to be held exactly; round it first")

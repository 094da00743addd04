"""Ints that remember the reals that they were rounded from, so that `accuracy` counts the error."""
from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._errors import SFLaunchError
from ._numbers import Fixed, Real, literal

Reals = npt.NDArray[np.float64]


def on_both(name: str) -> Callable[..., Any]:
    """An ndarray method that only moves or negates elements, so that their reals go with them."""
    def method(self: FixedArray, /, *arguments: Any, **named: Any) -> Any:
        ints = getattr(np.asarray(self), name)(*arguments, **named)
        if self._reals is None:
            return ints
        return remembering(ints, getattr(self._reals, name)(*arguments, **named))
    return method


class FixedArray(np.ndarray[Any, np.dtype[np.int64]]):
    """What `fixed` gives for an array. Arithmetic on it gives plain ints."""

    _reals: Reals | None = None

    __getitem__, __neg__, copy = on_both("__getitem__"), on_both("__neg__"), on_both("copy")
    reshape, ravel, flatten = on_both("reshape"), on_both("ravel"), on_both("flatten")
    transpose, swapaxes, squeeze = on_both("transpose"), on_both("swapaxes"), on_both("squeeze")

    @property
    def T(self) -> Any:
        return self.transpose()

    def __iter__(self) -> Iterator[Any]:
        return (self[at] for at in range(len(self)))

    def tolist(self) -> Any:
        return [each.tolist() if self.ndim > 1 else each for each in self]

    def __array_wrap__(self, array: Any, *unused: Any) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return remembering, (np.asarray(self), self._reals)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return self.__reduce__()


def remembering(ints: Any, reals: Any) -> Any:
    if np.ndim(ints) == 0:
        return Fixed(float(reals)) if np.rint(reals) == ints else int(ints)
    array = ints.view(FixedArray)
    array._reals = reals
    return array


def reals_in(values: object) -> Reals | None:
    """Of what `fixed` gave, or of nested lists that hold some of that. Plain ints have NaN."""
    def holds_any(each: object) -> bool:
        if isinstance(each, list | tuple):
            return any(map(holds_any, each))
        return isinstance(each, Fixed) or getattr(each, "_reals", None) is not None

    def of(each: Any) -> Any:
        if isinstance(each, list | tuple):
            return [of(item) for item in each]
        if not holds_any(each):
            return np.full(np.shape(each), np.nan)
        return each.unrounded if isinstance(each, Fixed) else each._reals

    return np.array(of(values), np.float64, order="C") if holds_any(values) else None


def fixed(values: Real | npt.ArrayLike, shift: int) -> Any:
    """The ints round(values * 2**shift), for a number or an array. They remember the reals.

    As a literal, in `table` or in `upload`, their rounding then counts in `accuracy`.
    """
    shift = operator.index(shift)
    if (number := literal(values)) is not None:
        rounded, unrounded = _core.fixed_number(number, shift)
        return Fixed(unrounded) if rounded == round(unrounded) else rounded
    try:
        array = np.asarray(values)
        reals = array.astype(np.float64, "C", "unsafe" if array.dtype == object else "same_kind")
    except (TypeError, ValueError):
        raise SFLaunchError("sf.fixed takes a real number, or an array of them") from None
    ints = np.empty(reals.shape, np.int64)
    _core.fixed_array(reals, shift, ints)
    return remembering(ints, np.ldexp(reals, shift))

"""Copies whatever NumPy can make an array of into a flat buffer, with nothing rounded twice."""
from __future__ import annotations

from typing import Any, Final

import numpy as np
import numpy.typing as npt

from . import _core
from ._dtypes import DType, sf16
from ._errors import SFLaunchError, SFOverflowError
from ._numbers import Exact, exact, fits_an_int
from ._values import host_number

DENSE: Final = ("C_CONTIGUOUS", "ALIGNED")


def as_array(values: Any) -> npt.NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise SFLaunchError("the array has masked elements; say what they hold with .filled(value)")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise SFLaunchError(f"the values make no rectangle: {error}") from None


def copy_of(array: npt.NDArray[Any], as_codes: bool, dtype: DType,
            device: _core.Device) -> _core.Buffer:
    if as_codes or dtype is not sf16:
        return device.upload_ints(integers(array), dtype._element)
    if not np.can_cast(array.dtype, np.float64):
        buffer = device.upload_numbers(numbers(array))
        if twins := _core.Settings().twins:
            twins.upload(buffer, np.require(array, np.float64, DENSE))
        return buffer
    try:
        return device.upload_floats(np.require(array, np.float64, DENSE))
    except SFOverflowError as error:
        if array.dtype.kind == "i":
            error.add_note("If these are codes, write sf.upload(array, codes=True), or for ints "
                           "give a dtype.")
        raise


def numbers(array: npt.NDArray[Any]) -> list[Exact]:
    result: list[Exact] = []
    for value in array.flat:
        if (number := host_number(value)) is None:
            raise SFLaunchError(f"a buffer holds real numbers, and the item at index {len(result)} "
                                f"is {type(value).__name__}")
        result.append(number)
    return result


def integers(array: npt.NDArray[Any]) -> npt.NDArray[np.int64]:
    if not np.can_cast(array.dtype, np.int64):
        for at, value in enumerate(array.flat):
            if not (isinstance(number := exact(value), int) and fits_an_int(number)):
                raise SFLaunchError("codes and ints are integers of up to 64 bits, and the item at "
                                    f"index {at} is {value}, of type {type(value).__name__}")
    return np.require(array, np.int64, DENSE)

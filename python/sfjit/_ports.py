"""A pipeline's inputs and outputs, and the reals that their codes stand for."""
from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import as_array
from ._buffers import Buffer
from ._dtypes import DType
from ._errors import SFLaunchError
from ._values import DTYPES

# By whether they are complex, and whether they have single precision.
FLOATS = [[np.dtype(each) for each in kinds] for kinds in (("f8", "f4"), ("c16", "c8"))]


class Scale(NamedTuple):
    """A real is its code times `step`. A complex port's last axis has the two parts."""

    step: float
    is_complex: bool = False


def is_single(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.char in "fF"


class Port:
    """An input or an output. If it has a `scale`, a real is its code or its int times that."""

    def __init__(self, handle: _core.Port) -> None:
        self._handle, self.name, self.shape = handle, handle.name, tuple(handle.shape)
        self.dtype: DType = DTYPES[handle.type]
        self.scale = handle.scale.step if handle.scale else None
        self.is_complex = bool(handle.scale and handle.scale.is_complex)
        self._real_shape = self.shape[:-1] if self.is_complex else self.shape

    def quantize(self, values: npt.ArrayLike) -> Buffer:
        """The nearest codes. What is beyond its range saturates, through the policy."""
        return Buffer(self._codes(values))

    def dequantize(self, codes: Buffer) -> npt.NDArray[Any]:
        """The reals, in float64."""
        if not isinstance(codes, Buffer) or (codes.dtype, codes.shape) != (self.dtype, self.shape):
            raise SFLaunchError(f"'{self.name}' is a buffer of {self.dtype.name}, of shape "
                                f"{self.shape}")
        return self._reals(codes.copy()._handle, False)

    def _codes(self, values: object) -> _core.Buffer:
        array = as_array(values)
        if array.dtype.kind not in ("biufc" if self.is_complex else "biuf"):
            raise SFLaunchError(f"the input '{self.name}' takes "
                                f"{'' if self.is_complex else 'real '}numbers, not {array.dtype}")
        if array.shape != self._real_shape:
            raise SFLaunchError(f"the input '{self.name}' was converted for the shape "
                                f"{self._real_shape}, and this has {array.shape}")
        dtype = FLOATS[self.is_complex][is_single(array)]
        if not (array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned):
            array = np.array(array, dtype, order="C")
        return self._handle.quantize(array.reshape(-1).view(array.real.dtype) if self.is_complex
                                     else array)

    def _reals(self, codes: _core.Buffer, single: bool) -> npt.NDArray[Any]:
        reals = np.empty(self.shape, FLOATS[False][single])
        self._handle.dequantize(codes, reals)
        return reals.view(FLOATS[True][single])[..., 0] if self.is_complex else reals

    def __repr__(self) -> str:
        scale = f", in steps of {self.scale:g}" if self.scale else ""
        return f"<port {self.name}: {self.dtype.name}{list(self.shape)}{scale}>"

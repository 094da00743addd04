"""What a buffer, a shared tile or a tile holds."""
from __future__ import annotations

from typing import Any, overload

import numpy as np

from ._core import ElementType
from ._places import refuse
from ._values import DTYPES, Number, Operand, Scalar, Value, apply


class DType:
    """`sf16`, or `int16`, `int32` or `int64` for memory that holds ints. A store clamps to them."""

    def __init__(self, element: ElementType, storage: type[np.signedinteger[Any]]) -> None:
        self._element, self._storage = element, np.dtype(storage)
        self.name = element.name
        DTYPES[element] = self

    def __repr__(self) -> str:
        return f"sf.{self.name}"

    def __reduce__(self) -> str:
        return self.name


class SF16(DType):
    """The default dtype. `sf16(0.5)` is a number as a scalar, quantized through the policy."""

    @overload
    def __call__(self, value: Value) -> Value: ...
    @overload
    def __call__(self, value: Number) -> Any: ...

    def __call__(self, value: Operand) -> Value | Scalar:
        result: Value | Scalar = apply("sf16", value)
        return result


sf16 = SF16(ElementType.sf16, np.int16)
int16 = DType(ElementType.int16, np.int16)
int32 = DType(ElementType.int32, np.int32)
int64 = DType(ElementType.int64, np.int64)


def checked(dtype: object) -> DType:
    if dtype is None:
        return sf16
    if isinstance(dtype, DType):
        return dtype
    refuse(f"a dtype is sf.sf16, sf.int16, sf.int32 or sf.int64, not {dtype!r}")

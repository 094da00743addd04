"""The `sf.` functions of a kernel, but for its control flow. docs/semantics.md defines them."""
from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex

from . import _core
from ._dtypes import DType, checked
from ._numbers import Exact
from ._places import here
from ._values import (Number, Operand, Pointer, Shape, Shared, Table, Value, apply, host_number,
                      integer, item, remembered, sizes, wrap)


def program_id(axis: SupportsIndex = 0) -> Value:
    """This program's index along an axis of the grid."""
    return Value(here().program_id(integer(axis, "the axis")))


def block_idx(axis: SupportsIndex = 0) -> Value:
    """The same as `program_id`."""
    return program_id(axis)


def num_programs(axis: SupportsIndex = 0) -> Value:
    """The size of the grid along an axis."""
    return Value(here().num_programs(integer(axis, "the axis")))


def thread_idx(axis: SupportsIndex = 0) -> Value:
    """In a thread kernel, the lane indices: (bx,), (by, 1) or (bz, 1, 1)."""
    return Value(here().thread_idx(integer(axis, "the axis")))


def block_dim(axis: SupportsIndex = 0) -> int:
    """In a thread kernel, the block's size as a host integer."""
    return here().block_dim(integer(axis, "the axis"))


def arange(start: SupportsIndex, end: SupportsIndex) -> Value:
    """The ints start..end-1, for host integers."""
    return Value(here().arange(integer(start, "the start of sf.arange"),
                               integer(end, "the end of sf.arange")))


def full(shape: Shape, value: Operand, dtype: DType | None = None) -> Value:
    """A tile that holds one value throughout: sf16, or ints for `int64`."""
    return Value(here().full(sizes(shape), item(value), checked(dtype)._element))


def zeros(shape: Shape, dtype: DType | None = None) -> Value:
    """A tile of zeros: sf16, or ints for `int64`."""
    return full(shape, 0, dtype)


def fma(a: Operand, b: Operand, c: Operand) -> Any:
    """a * b, truncated, then + c, clamped."""
    return apply("fma", a, b, c)


def sqrt(a: Operand) -> Any:
    """The square root, rounded down. A negative value gives 0 and is invalid."""
    return apply("sqrt", a)


def maximum(a: Operand, b: Operand) -> Any:
    """The greater, lane by lane."""
    return apply("maximum", a, b)


def minimum(a: Operand, b: Operand) -> Any:
    """The lesser, lane by lane."""
    return apply("minimum", a, b)


def where(mask: Operand, a: Operand, b: Operand) -> Any:
    """a where the mask holds, and b elsewhere."""
    return apply("where", mask, a, b)


def to_code(a: Operand) -> Any:
    """The code of an sf16 value, as an int."""
    return apply("to_code", a)


def from_code(i: Operand) -> Any:
    """The sf16 value with this code, clamped to +-32767."""
    return apply("from_code", i)


def abs(a: Operand) -> Any:
    """The magnitude, as Python's abs(a)."""
    return apply("abs", a)


def narrow(i: Operand, shift: Number) -> Any:
    """The int i / 2**shift as an sf16 code: rounded to nearest, ties upward, and clamped."""
    return apply("narrow", i, shift)


def bit_length(i: Operand) -> Any:
    """The bits in an int's magnitude."""
    return apply("bit_length", i)


def isqrt(i: Operand) -> Any:
    """An int's square root, rounded down. A negative one gives 0 and is invalid."""
    return apply("isqrt", i)


def dot(a: Value, b: Value, acc: Operand = 0) -> Any:
    """(m, k) by (k, n), plus acc. On sf16 it is one `fma` for each k, in order; on ints, exact."""
    return apply("dot", a, b, acc)


def clamp(a: Operand, low: Operand, high: Operand) -> Any:
    """minimum(maximum(a, low), high)."""
    return apply("clamp", a, low, high)


def scale(a: Operand, factor: Number) -> Any:
    """An sf16 value times a host number that may exceed 1, rounded to nearest and clamped."""
    return apply("scale", a, factor)


def cdiv(a: Operand, b: Operand) -> Any:
    """(a + b - 1) // b, on host or traced ints."""
    if isinstance(a, int) and isinstance(b, int) and b > 0:  # as for most launches' grids
        return (a + b - 1) // b
    return apply("cdiv", a, b)


def reduce(op: str, x: Operand, axis: SupportsIndex | None, keepdims: bool) -> Value:
    along = None if axis is None else integer(axis, "the axis")
    return Value(here().reduce(op, item(x), along, bool(keepdims)))


def sum(x: Operand, axis: SupportsIndex | None = None, keepdims: bool = False) -> Value:
    """Adds in index order, clamping at every step."""
    return reduce("sum", x, axis, keepdims)


def max(x: Operand, axis: SupportsIndex | None = None, keepdims: bool = False) -> Value:
    """The greatest along an axis, or of all."""
    return reduce("max", x, axis, keepdims)


def min(x: Operand, axis: SupportsIndex | None = None, keepdims: bool = False) -> Value:
    """The least along an axis, or of all."""
    return reduce("min", x, axis, keepdims)


def argmax(x: Operand, axis: SupportsIndex | None = None, keepdims: bool = False) -> Value:
    """The index of the first that is greatest."""
    return reduce("argmax", x, axis, keepdims)


def argmin(x: Operand, axis: SupportsIndex | None = None, keepdims: bool = False) -> Value:
    """The index of the first that is least."""
    return reduce("argmin", x, axis, keepdims)


def cumsum(x: Operand, axis: SupportsIndex = 0) -> Value:
    """Each step of `sum` along an axis, in x's shape."""
    return reduce("cumsum", x, axis, False)


def load(pointer: Pointer, mask: Operand | None = True, other: Operand = 0) -> Value:
    """Live lanes read the buffer, and the others get `other`."""
    return Value(here().load(item(pointer), item(True if mask is None else mask), item(other)))


def store(pointer: Pointer, value: Operand, mask: Operand | None = True) -> None:
    """Live lanes write to the buffer."""
    here().store(item(pointer), item(value), item(True if mask is None else mask))


def shared(shape: Shape, dtype: DType | None = None) -> Shared:
    """Scratch for one program, zero at its start: t[k] or t[r, c]."""
    return Shared(here().shared(sizes(shape), checked(dtype)._element))


def barrier() -> None:
    """Counted; lockstep already satisfies it."""
    here().barrier()


def table(values: Iterable[Number]) -> Table:
    """From 1 to 65536 constants to index, as t[k]: ints if all are integers, and otherwise sf16."""
    numbers: list[Exact] = []
    for value in values:
        number = remembered(value) or host_number(value)
        if number is None:
            here().fail(f"a table holds host numbers, and the item at index {len(numbers)} is "
                        f"{type(value).__name__}")
        numbers.append(number)
    return Table(here().table(numbers))


class Tabulated:
    """A host function of one sf16 value, by its table."""

    def __init__(self, handle: _core.Tabulated) -> None:
        self._handle = handle

    def __call__(self, value: Operand) -> Any:
        return wrap(here().look_up(self._handle, item(value)))


def tabulate(function: Callable[[float], Number]) -> Tabulated:
    """A host function of one value as one on sf16. It is called now, for every sf16 value."""
    def result_at(x: float) -> Exact:
        result = function(x)
        number = result if type(result) is float else host_number(result)
        if number is None:
            here().fail(f"the function must give a host number, and for {x} it gives "
                        f"{type(result).__name__}")
        return number

    return Tabulated(here().tabulate(result_at))

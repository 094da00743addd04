"""What a kernel computes with. Each operator hands its operands to the library's builder."""
from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, SupportsIndex, Union

import numpy as np

from . import _core
from ._core import Subscript, lockstep_rule
from ._errors import NoSuchAttribute, SFCompileError
from ._numbers import Exact, Fixed, Real, fits_an_int, literal
from ._numpy_habits import refuse_numpy
from ._places import here, refuse

Number = Union[Real, "Scalar"]
Operand = Union[Number, "Value"]
Shape = SupportsIndex | Iterable[SupportsIndex]
DTYPES: dict[_core.ElementType, Any] = {}  # each DType, which builds on this, enters itself


# By NumPy's names for them.
OPERATORS = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div",
             "remainder": "mod", "floor_divide": "floordiv", "bitwise_and": "and",
             "bitwise_or": "or", "bitwise_xor": "xor", "left_shift": "shl", "right_shift": "shr",
             "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge",
             "equal": "eq", "not_equal": "ne"}


def binary(op: str, reflection: str) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        # A class of the user's, such as one for complex values, gets its turn.
        is_foreign = not isinstance(other, Wrapper | np.ndarray | str | list | tuple | Real)
        if is_foreign and reflection in dir(other) and other is not None:
            return NotImplemented
        return apply(op, self, other)
    return method


def reflected(op: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: apply(op, other, self)


class Wrapper:
    """Something of the builder's, with Python's operators."""

    __slots__ = ("_handle",)
    __array_ufunc__: Any = None  # so that NumPy's scalars leave an operator to the reflected method

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def __deepcopy__(self, memo: object) -> Any:
        return self  # it never changes

    __add__, __radd__ = binary("add", "__radd__"), reflected("add")
    __sub__, __rsub__ = binary("sub", "__rsub__"), reflected("sub")
    __mul__, __rmul__ = binary("mul", "__rmul__"), reflected("mul")
    __truediv__, __rtruediv__ = binary("div", "__rtruediv__"), reflected("div")
    __floordiv__, __rfloordiv__ = binary("floordiv", "__rfloordiv__"), reflected("floordiv")
    __mod__, __rmod__ = binary("mod", "__rmod__"), reflected("mod")
    __and__, __rand__ = binary("and", "__rand__"), reflected("and")
    __or__, __ror__ = binary("or", "__ror__"), reflected("or")
    __xor__, __rxor__ = binary("xor", "__rxor__"), reflected("xor")
    __lshift__, __rlshift__ = binary("shl", "__rlshift__"), reflected("shl")
    __rshift__, __rrshift__ = binary("shr", "__rrshift__"), reflected("shr")
    __lt__, __le__ = binary("lt", "__gt__"), binary("le", "__ge__")
    __gt__, __ge__ = binary("gt", "__lt__"), binary("ge", "__le__")

    def __neg__(self) -> Any:
        return apply("neg", self)

    def __invert__(self) -> Any:
        return apply("not", self)

    def __abs__(self) -> Any:
        return apply("abs", self)

    def __pow__(self, other: object) -> NoReturn:
        here().fail("a kernel has no '**'; multiply, or use sf.sqrt or sf.tabulate")

    def __matmul__(self, other: object) -> NoReturn:
        here().fail("a kernel has no '@'; write sf.dot(a, b)")

    __rpow__, __rmatmul__ = __pow__, __matmul__


class Symbolic(Wrapper):
    """What stands for many numbers, which NumPy would take for one object."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        """An operator with one of NumPy's scalars on its left comes this way."""
        if ufunc.__name__ in OPERATORS and method == "__call__" and not options:
            return apply(OPERATORS[ufunc.__name__], *operands)
        refuse_numpy(ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}")

    def __array_function__(self, function: Any, kinds: object, arguments: Any, named: Any) -> Any:
        if isinstance(self, Value):
            if function in (np.shape, np.ndim, np.size):
                return function(np.broadcast_to(0, self.shape), *arguments[1:], **{
                    name: value for name, value in named.items() if value is not self})
            if not self.shape:  # it is one number, and NumPy can compute with it as an object
                return function._implementation(*arguments, **named)
        refuse_numpy(function.__name__)


class Traced(Symbolic):
    __slots__ = ()

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> Any:
        return apply("eq", self, other)

    def __ne__(self, other: object) -> Any:
        return apply("ne", self, other)


class Value(Traced):
    """A traced sf16, int or bool tile. It exists only while its kernel is being traced."""

    __slots__ = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """In host integers."""
        return tuple(here().shape(self._handle))

    @property
    def T(self) -> Value:
        """The transpose of a tile of rank 2."""
        return Value(here().transpose(self._handle))

    def reshape(self, *shape: Shape) -> Value:
        """As in NumPy, -1 included."""
        return Value(here().reshape(self._handle, sizes(shape[0] if len(shape) == 1 else shape)))

    def __getitem__(self, index: slice | None | tuple[slice | None, ...]) -> Value:
        return Value(here().subscript(self._handle, [subscript(part) for part in parts(index)]))

    def __setitem__(self, index: object, value: object) -> NoReturn:
        here().fail("a traced value never changes; make a new one with sf.where")

    def __bool__(self) -> NoReturn:
        here().fail(f"a traced value has no truth value. {lockstep_rule}")

    def __hash__(self) -> NoReturn:
        here().fail(f"a traced value cannot be a key, or be in a set. {lockstep_rule}")

    @property
    def __array_interface__(self) -> NoReturn:
        """NumPy asks for this of each item that it makes an array of."""
        if self.shape:
            here().fail("a traced tile is no NumPy array, and cannot be in one. Keep tiles in a "
                        "list, and compute with their operators and the sf. functions")
        raise AttributeError("__array_interface__")

    def __index__(self) -> NoReturn:
        here().fail(f"a traced value is no host number. {lockstep_rule}")

    def __iter__(self) -> NoReturn:
        here().fail(f"a traced value cannot be iterated over. {lockstep_rule}")

    def __getattr__(self, name: str) -> NoReturn:
        refuse_attribute("a traced value", name, _core.instead_of_method(name))

    def __repr__(self) -> str:
        try:
            return f"<traced {here().type(self._handle)}>"
        except SFCompileError:
            return "<traced value, out of its scope>"


class Memory(Symbolic):
    __slots__ = ()

    def __getitem__(self, index: Operand | tuple[Operand, ...]) -> Value:
        loaded: Value = wrap(here().element(self._handle, items(parts(index))))
        return loaded

    def __setitem__(self, index: Operand | tuple[Operand, ...], value: Operand) -> None:
        here().set_element(self._handle, items(parts(index)), item(value))

    @property
    def dtype(self) -> Any:
        """What it holds: `sf16`, or a type of int."""
        return DTYPES[here().element_type(self._handle)]

    def __iter__(self) -> NoReturn:
        here().fail("memory cannot be iterated over; read it by offsets, as in p[sf.arange(0, 8)]")

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()}>"


class Pointer(Memory, Traced):
    """A kernel's buffer parameter, perhaps with an offset added: `p + k`, `p[k]`, `p[k] = v`."""

    __slots__ = ()

    def __getattr__(self, name: str) -> NoReturn:
        refuse_attribute("a pointer", name, "pass a buffer's sizes as arguments of their own"
                         if name in ("shape", "size") else None)


class Shared(Memory):
    """Scratch for one program, from `shared`: `t[k]` or `t[r, c]`."""

    __slots__ = ()


class Table(Memory):
    """Constants, from `table`: `t[k]`. Any number of kernels may use one."""

    __slots__ = ()

    def __len__(self) -> int:
        return len(self._handle)

    def __repr__(self) -> str:
        return f"<table of {len(self)}>"


class Scalar(Wrapper):
    """One sf16 value on the host. Its arithmetic follows a kernel's rules, and the policy."""

    __slots__ = ()
    _handle: _core.Scalar

    def __init__(self, handle: _core.Scalar) -> None:
        if not isinstance(handle, _core.Scalar):
            raise TypeError("make a scalar with sf.sf16(value) or sf.code(k)")
        self._handle = handle

    @property
    def code(self) -> int:
        """Its value times 32768."""
        return self._handle.code

    def __float__(self) -> float:
        return self._handle.value

    def __bool__(self) -> bool:
        return self.code != 0

    def __eq__(self, other: object) -> Any:
        return apply("eq", self, other) if isinstance(other, Wrapper | Real) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return apply("ne", self, other) if isinstance(other, Wrapper | Real) else NotImplemented

    def __hash__(self) -> int:
        return hash(float(self))

    def __format__(self, form: str) -> str:
        return format(float(self), form) if form else repr(self)

    def __repr__(self) -> str:
        return repr(self._handle)

    def __reduce__(self) -> tuple[Callable[[int], Scalar], tuple[int]]:
        return code, (self.code,)


def code(k: SupportsIndex) -> Scalar:
    """The sf16 scalar k / 32768. A code beyond +-32767 clamps, through the policy."""
    return Scalar(_core.Scalar(integer(k, "a code")))


WRAPPERS: dict[type, type[Wrapper]] = {_core.Value: Value, _core.Pointer: Pointer,
                                       _core.Shared: Shared, _core.Table: Table,
                                       _core.Scalar: Scalar}


def wrap(result: object) -> Any:
    """What the builder gave, for the user. Host integers and bools stay as they are."""
    wrapper = WRAPPERS.get(type(result))
    return wrapper(result) if wrapper else result


def host_number(value: object) -> Exact | None:
    return float(value) if isinstance(value, Scalar) else literal(value)


def remembered(value: object) -> _core.Literal | None:
    """The literal of what `fixed` gave, with its real."""
    return _core.Literal.fixed(value.unrounded) if isinstance(value, Fixed) else None


def item(value: object) -> Any:
    """What the user gave, for the builder."""
    if isinstance(value, Wrapper):
        return value._handle
    number = remembered(value) or literal(value)
    if number is None:
        is_array = isinstance(value, np.ndarray | list) or hasattr(value, "__dlpack__")
        here().fail(f"expected a traced value or a number, not {type(value).__name__}" + (
            "; pass data as a buffer argument, or make constants an sf.table" if is_array else ""))
    return _core.Literal(number) if isinstance(number, float) else number


def items(values: Iterable[object]) -> list[Any]:
    return [item(value) for value in values]


def apply(op: str, *operands: object) -> Any:
    return wrap(here().apply(op, items(operands)))


def integer(value: Any, role: str) -> int:
    if isinstance(value, Value):
        here().fail(f"{role} must be a host integer, such as an sf.constexpr parameter, and not a "
                    f"traced value. {lockstep_rule}")
    try:
        whole = operator.index(value)
    except TypeError:
        whole = None
    if whole is None:
        refuse(f"{role} must be an integer, not {type(value).__name__}")
    if not fits_an_int(whole):
        refuse(f"{role} does not fit into a 64-bit integer")
    return whole


def sizes(shape: Any) -> list[int]:
    if isinstance(shape, tuple | list) or (isinstance(shape, np.ndarray) and shape.ndim == 1):
        return [integer(size, "a size in a shape") for size in shape]
    return [integer(shape, "a shape")]


def parts(index: object) -> tuple[object, ...]:
    return index if isinstance(index, tuple) else (index,)


def subscript(part: object) -> Subscript:
    if isinstance(part, slice) and part.start is part.stop is part.step is None:
        return Subscript.whole_axis
    return Subscript.new_axis if part is None else Subscript.other


def refuse_attribute(owner: str, name: str, advice: str | None) -> NoReturn:
    problem = f"{owner} has no attribute '{name}'"
    if advice is None or name.startswith("_"):
        raise AttributeError(problem)
    try:
        here().fail(f"{problem}; {advice}")
    except SFCompileError as error:
        raise NoSuchAttribute(str(error), **vars(error)) from None

"""What stands for an array while a design is traced. NumPy hands its calls on one to the tables
here, which the neighbouring modules fill."""
from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

import numpy as np

from ..._arrays import as_array
from ..._errors import SFLaunchError
from ..._origins import Origin, origin_of
from ..._places import Place, Sources, users_frame
from ..addresses import Addresses, flat_offsets
from ..graph import Constant, Node, Op, Refusal, Shape, check_size
from ..ops.shapes import View

Function = Callable[..., Any]
Entry = TypeVar("Entry", bound=Function)
UFUNCS: dict[str, Function] = {}  # by name, as in "add" and "add.reduce"
FUNCTIONS: dict[str, Function] = {}

NO_CONTROL_FLOW = ("A pipeline runs the same ops on all data, so Python's control flow cannot "
                   "depend on it. Choose with np.where")


class Trace(threading.local):
    ops: list[Op] | None = None  # while a design is traced
    sources = Sources()
    depth = 0  # of the calls in which one op is written with others


this_trace = Trace()


def implements(table: dict[str, Function], *names: str) -> Callable[[Entry], Entry]:
    def enter(function: Entry) -> Entry:
        table.update(dict.fromkeys(names, function))
        return function
    return enter


def users_place() -> Place:
    """An installed library that the design calls, such as SciPy, is not the user's code."""
    frame = innermost = users_frame()
    while origin_of(frame.f_globals) is not Origin.USER and frame.f_back:
        if frame is this_trace.sources.entry:
            return this_trace.sources.place_of(innermost)
        frame = frame.f_back
    return this_trace.sources.place_of(frame)


def fail(cause: str) -> NoReturn:
    users_place().builder().fail(cause)


def adopt(op: Op) -> None:
    """Gives it the nodes that are new."""
    pending = [op.result]
    while pending:
        if not hasattr(node := pending.pop(), "op"):
            node.op = op
            pending += node.needs()


def as_one_op(name: str, function: Function, /, *arguments: Any, **named: Any) -> Any:
    """Calls it for the user, at whose line its nodes and its errors then are."""
    if this_trace.depth:
        return function(*arguments, **named)
    if this_trace.ops is None:
        fail("this array was traced by sf.convert, and means nothing after that")
    this_trace.depth += 1
    try:
        result = function(*arguments, **named)
    except (Refusal, SFLaunchError, ValueError, TypeError, IndexError) as error:
        cause = str(error)
    else:
        for each in result if isinstance(result, list | tuple) else [result]:
            if isinstance(each, Tensor) and not hasattr(each.node, "op"):
                op = Op(name, users_place(), each.node)
                this_trace.ops.append(op)
                adopt(op)
        return result
    finally:
        this_trace.depth -= 1
    fail(f"{name}: {cause}")


def lacking(name: str) -> NoReturn:
    fail(f"sf.convert has no {name}; docs/designs.md lists its ops")


def node_of(value: Any) -> Node:
    if isinstance(value, Tensor):
        return value.node
    if isinstance(value, list | tuple) and holds_tensor(value):
        return node_of(np.stack([Tensor(node_of(each)) for each in value]))
    array = as_array(value)
    if array.dtype.kind not in "biufc":
        raise Refusal(f"expected numbers, not {type(value).__name__}")
    if np.isnan(array).any():
        raise Refusal("a constant holds NaN")
    return Constant(array)


def holds_tensor(value: Any) -> bool:
    return isinstance(value, Tensor) or (isinstance(value, list | tuple)
                                         and any(map(holds_tensor, value)))


def traced(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else Tensor(node_of(value))


def made(node: Node) -> Tensor:
    """What depends on no input is worked out at once."""
    constants = [each.value for each in node.operands if isinstance(each, Constant)]
    if len(constants) < len(node.operands) or node.is_stateful:
        return Tensor(node)
    value = np.array(node.forward(constants, {}))
    return traced(value != 0 if node.is_bool else value)


def moved(tensor: Tensor, move: Callable[[Any], Any]) -> Any:
    """Any function that only picks and arranges elements shows how, on their offsets."""
    node = tensor.node
    base = node.operands[0] if isinstance(node, View) else node
    whole = flat_offsets(base.shape)

    def view(offsets: Any) -> Tensor:
        if offsets.size == 0:
            check_size(offsets.shape)
        addresses = Addresses(np.asarray(offsets), whole)
        if addresses.shape == base.shape and addresses.is_dense:
            return Tensor(base)
        return made(View(base, addresses))

    offsets = move(node.addresses.pick(whole) if isinstance(node, View) else whole)
    return [view(each) for each in offsets] if isinstance(offsets, list | tuple) else view(offsets)


def operator(ufunc: np.ufunc) -> tuple[Function, Function, Function]:
    """Its method, its reflection, and its form in place."""
    def in_place(self: Tensor, other: Any) -> Tensor:
        self.node = ufunc(self, other).node
        return self

    return method(ufunc), lambda self, other: ufunc(other, self), in_place


def method(function: Any) -> Function:
    return lambda self, *arguments, **named: function(self, *arguments, **named)


def moving(name: str) -> Function:
    return lambda self, *arguments, **named: as_one_op(
        name, moved, self, lambda offsets: getattr(offsets, name)(*arguments, **named))


class Tensor:
    def __init__(self, node: Node) -> None:
        self.node = node

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(bool if self.node.is_bool else complex if self.node.is_complex else float)

    real, imag, T = (property(method(each)) for each in (np.real, np.imag, np.transpose))

    __add__, __radd__, __iadd__ = operator(np.add)
    __sub__, __rsub__, __isub__ = operator(np.subtract)
    __mul__, __rmul__, __imul__ = operator(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = operator(np.divide)
    __floordiv__, __rfloordiv__, _ = operator(np.floor_divide)
    __mod__, __rmod__, _ = operator(np.remainder)
    __pow__, __rpow__, __ipow__ = operator(np.power)
    __matmul__, __rmatmul__, __imatmul__ = operator(np.matmul)
    __and__, __rand__, __iand__ = operator(np.bitwise_and)
    __or__, __ror__, __ior__ = operator(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = operator(np.bitwise_xor)
    __lt__, __le__, __gt__, __ge__ = map(method, (np.less, np.less_equal, np.greater,
                                                  np.greater_equal))
    __eq__, __ne__ = method(np.equal), method(np.not_equal)
    __neg__, __pos__, __abs__, __invert__ = map(method, (np.negative, np.positive, np.absolute,
                                                         np.invert))
    del _

    sum, mean, var, std, prod, cumsum = map(method, (np.sum, np.mean, np.var, np.std, np.prod,
                                                     np.cumsum))
    max, min, any, all, dot, copy = map(method, (np.max, np.min, np.any, np.all, np.dot, np.copy))
    conj = conjugate = method(np.conjugate)
    reshape, ravel, flatten, squeeze = map(moving, ("reshape", "ravel", "flatten", "squeeze"))
    transpose, swapaxes, diagonal = map(moving, ("transpose", "swapaxes", "diagonal"))
    repeat, take = moving("repeat"), moving("take")

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return as_one_op("clip", FUNCTIONS["clip"], self, min, max)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return as_one_op("astype", FUNCTIONS["astype"], self, dtype)

    def __len__(self) -> int:
        return len(np.broadcast_to(0, self.shape))

    def __iter__(self) -> Iterator[Any]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if holds_tensor(index):
            fail("an index cannot depend on the data, since every shape is fixed. Choose with "
                 "np.where")
        return as_one_op("index", moved, self, lambda offsets: offsets[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.node = as_one_op("assign", FUNCTIONS["assign"], self, index, value).node

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__ if how == "__call__" else f"{ufunc.__name__}.{how}"
        function = UFUNCS.get(name)
        if function is None and how == "__call__" and ufunc.nin == ufunc.nout == 1:
            function = UFUNCS["any other"](ufunc)
        if function is None:
            lacking(f"np.{name}")
        # `array += tensor` cannot change the array, but does bind its name to the result.
        out, = options.pop("out", [None])
        if options and how == "__call__":
            lacking(f"{min(options)}= for np.{name}")
        result = as_one_op(name, function, *operands, **options)
        if isinstance(out, Tensor):
            out.node = result.node
        elif out is not None and out is not operands[0]:
            lacking(f"out= for np.{name}")
        return result

    def __array_function__(self, function: Any, kinds: object, arguments: Any, named: Any) -> Any:
        name = function.__name__
        if name not in FUNCTIONS:
            lacking(f"{function.__module__.replace('numpy', 'np')}.{name}")
        return as_one_op(name, FUNCTIONS[name], *arguments, **named)

    def __array__(self, *arguments: object, **named: object) -> NoReturn:
        fail("a traced array has no numbers yet, so it cannot become a NumPy array, as np.array, "
             "SciPy and a store into one would make it. Use NumPy's functions and sf.signal's on "
             "it as it is, and join arrays with np.stack or np.concatenate")

    def __bool__(self) -> NoReturn:
        fail(f"a traced array has no truth value. {NO_CONTROL_FLOW}")

    def __float__(self) -> NoReturn:
        fail(f"a traced array is no Python number, so use np. for math. {NO_CONTROL_FLOW}")

    __int__ = __index__ = __complex__ = __round__ = item = tolist = __float__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a traced array has no attribute '{name}'")
        lacking(f"'{name}' of an array")

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape)}>"

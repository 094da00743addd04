"""NumPy's products of arrays, and its reductions."""
from __future__ import annotations

import functools
import math
import string
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..graph import Constant, Node, Refusal, Shape
from ..ops.arithmetic import Multiply
from ..ops.shapes import Copy, View
from ..ops.sums import Dot, Peak, Sum, Weighted
from .elementwise import bilinear, by_parts, is_complex, real_node, truth
from .shapes import axis_of, pad
from .tensor import FUNCTIONS, UFUNCS, Function, Tensor, implements, made, node_of, traced

LONGEST_RUNNING_SUM = 4096
WORTH_A_COPY = 4


def regular(node: Node, whole: Shape) -> Node:
    """A copy, if it is gathered through a table and each element is in several products."""
    gathers = isinstance(node, View) and node.addresses.table is not None
    return Copy(node) if gathers and math.prod(whole) >= WORTH_A_COPY * node.size else node


def dot_last(a: Any, b: Any, count: int = 1) -> Tensor:
    """The sum of a * b over the last axes. The two have one rank."""
    if is_complex(a, b):
        return bilinear(functools.partial(dot_last, count=count), a, b)
    x, y = sorted((node_of(a), node_of(b)), key=lambda node: isinstance(node, Constant))
    whole = np.broadcast_shapes(x.shape, y.shape)
    if not isinstance(y, Constant):
        return made(Dot(count, *(regular(each, whole) for each in (x, y))))
    if not np.isfinite(y.value).all():
        raise Refusal("a weight is infinite")
    if not y.value.any():
        return traced(np.zeros(whole[:-count]))
    weights = np.broadcast_to(y.value, y.shape[:-count] + whole[-count:])
    if isinstance(x, View) and x.addresses.table is not None and count == 1:
        # Terms may come in any order, and that of memory may need no table, as after a flatten.
        order = np.argsort(x.addresses.offsets()[(0,) * (len(whole) - 1)], kind="stable")
        if len(order) == whole[-1] and (ordered := node_of(Tensor(x)[..., order])) is regular(
                ordered, whole):
            x, weights = ordered, weights[..., order]
    return made(Weighted(count, regular(x, whole), Constant(weights)))


def contract(a: Any, a_axes: Sequence[Hashable], b: Any, b_axes: Sequence[Hashable],
             kept: Sequence[Hashable]) -> Any:
    """As np.einsum of two arrays, with any names for the axes."""
    order = list(dict.fromkeys([*kept, *a_axes, *b_axes]))

    def arranged(value: Tensor, axes: Sequence[Hashable]) -> Any:
        if len(set(axes)) != value.ndim or len(axes) != value.ndim:
            raise Refusal(f"an operand of shape {value.shape} needs one name for each axis")
        ordered = value.transpose([axes.index(each) for each in order if each in axes])
        return ordered[tuple(slice(None) if each in axes else None for each in order)]

    x, y = arranged(traced(a), a_axes), arranged(traced(b), b_axes)
    return dot_last(x, y, len(order) - len(kept)) if len(order) > len(kept) else x * y


def check_lengths(a: Tensor, a_axis: int, b: Tensor, b_axis: int) -> None:
    if a.shape[axis_of(a_axis, a.ndim)] != b.shape[axis_of(b_axis, b.ndim)]:
        raise Refusal(f"the shapes {a.shape} and {b.shape} do not match along the axes that it "
                      "sums over")


@implements(UFUNCS, "matmul")
def matmul(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    check_lengths(a, -1, b, -min(b.ndim, 2))
    rows, columns = ["row"] * (a.ndim > 1), ["column"] * (b.ndim > 1)
    return contract(a, [*range(2 - a.ndim, 0), *rows, "k"],
                    b, [*range(2 - b.ndim, 0), "k", *columns],
                    [*range(2 - max(a.ndim, b.ndim), 0), *rows, *columns])


@implements(FUNCTIONS, "tensordot")
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = traced(a), traced(b)
    lefts, rights = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    a_axes, b_axes = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for left, right in zip(np.atleast_1d(lefts), np.atleast_1d(rights), strict=True):
        check_lengths(a, left, b, right)
        b_axes[right] = a_axes[left]
    return contract(a, a_axes, b, b_axes, sorted(set(a_axes) ^ set(b_axes)))


@implements(FUNCTIONS, "dot")
def dot(a: Any, b: Any, axis: int = -2) -> Any:
    a, b = traced(a), traced(b)
    return tensordot(a, b, (-1, max(axis, -b.ndim))) if a.ndim and b.ndim else a * b


@implements(FUNCTIONS, "einsum")
def einsum(subscripts: Any, *operands: Any, optimize: object = False) -> Any:
    if not isinstance(subscripts, str):
        raise Refusal("it takes its subscripts as a string")
    given, arrow, result = subscripts.replace(" ", "").partition("->")

    def axes_in(letters: str, rank: int) -> list[Hashable]:
        before, dots, after = letters.partition("...")
        return [*before, *range(len(before + after) - rank, 0), *after] if dots else [*before]

    values = [traced(each) for each in operands]
    axes = [axes_in(letters, each.ndim)
            for letters, each in zip(given.split(","), values, strict=True)]
    if not arrow:
        result = "..." + "".join(sorted(x for x in string.ascii_letters if given.count(x) == 1))
    unnamed = max(sum(isinstance(axis, int) for axis in each) for each in axes)
    kept = axes_in(result, len(result.replace("...", "")) + unnamed)
    total, so_far = values[0], axes[0]
    if len(values) == 1:
        return contract(total, so_far, 1, [], kept)
    for at in range(1, len(values)):
        later = [axis for each in axes[at + 1:] for axis in each if axis in so_far + axes[at]]
        own = list(dict.fromkeys([each for each in kept if each in so_far + axes[at]] + later))
        total, so_far = contract(total, so_far, values[at], axes[at], own), own
    return total


def axes_of(axis: Any, rank: int) -> list[int]:
    return sorted(range(rank) if axis is None else (axis_of(x, rank) for x in np.atleast_1d(axis)))


def reduction(reduce: Function) -> Function:
    """`reduce` takes an array, and its axes to reduce."""
    def function(a: Any, axis: Any = None, *, keepdims: bool = False, dtype: Any = None,
                 **options: Any) -> Any:
        a = traced(a)
        if dtype is not None and np.dtype(dtype).kind not in "fc":
            raise Refusal(f"a design computes with reals, and not with {np.dtype(dtype)}")
        axes = axes_of(axis, a.ndim)
        result = reduce(a, axes, **options) if axes else Tensor(a.node)
        return np.expand_dims(result, axes) if keepdims else result
    return function


def last(value: Tensor, axes: list[int], rank: int) -> Any:
    """With those axes at its end, as one of that rank."""
    return np.moveaxis(value[(None,) * (rank - value.ndim)], axes, range(-len(axes), 0))


def total(a: Tensor, axes: list[int]) -> Tensor:
    if a.node.is_complex:
        return by_parts(lambda part: total(part, axes), a)
    if isinstance(a.node, Multiply):  # whose products then need no rounding
        x, y = (last(Tensor(each), axes, a.ndim) for each in a.node.operands)
        return dot_last(x, y, len(axes))
    return made(Sum(len(axes), node_of(last(a, axes, a.ndim))))


def mean(a: Tensor, axes: list[int], ddof: float = 0) -> Any:
    return total(a, axes) / (math.prod(a.shape[axis] for axis in axes) - ddof)


def variance(a: Tensor, axes: list[int], ddof: float = 0) -> Any:
    centred = a - np.expand_dims(mean(a, axes), axes)
    return mean(abs(centred)**2 if a.node.is_complex else centred**2, axes, ddof)


def peak(sign: int) -> Function:
    def reduce(a: Tensor, axes: list[int]) -> Tensor:
        operand: Node = real_node(last(a, axes, a.ndim))
        return made(Peak(len(axes), operand, sign))
    return reduce


def product(a: Tensor, axes: list[int]) -> Any:
    rest = last(a, axes, a.ndim)
    rest = rest.reshape(*rest.shape[:-len(axes)], -1)
    while (count := rest.shape[-1]) > 1:
        pairs = rest[..., :count // 2] * rest[..., count // 2:count // 2 * 2]
        rest = np.concatenate([pairs, rest[..., -1:]], -1) if count % 2 else pairs
    return rest[..., 0]


@implements(FUNCTIONS, "norm")
def norm(x: Tensor, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord not in (None, "fro") and len(axes_of(axis, x.ndim)) > 1:
        raise Refusal("the only norm of a matrix that it has is Frobenius's")
    if ord == math.inf:
        return abs(x).max(axis, keepdims=keepdims)
    if ord in (None, "fro", 2):
        return np.sqrt((abs(x)**2 if x.node.is_complex else x * x).sum(axis, keepdims=keepdims))
    if not ord > 0:
        raise Refusal(f"it has no norm of the order {ord}")
    return (abs(x)**ord).sum(axis, keepdims=keepdims)**(1 / ord)


@implements(FUNCTIONS, "cumsum")
def cumsum(a: Any, axis: int | None = None) -> Any:
    if axis is None:
        a, axis = a.ravel(), 0
    if (length := a.shape[axis_of(axis, a.ndim)]) > LONGEST_RUNNING_SUM:
        raise Refusal(f"it takes up to {LONGEST_RUNNING_SUM} elements, and not {length}")
    return np.moveaxis(np.moveaxis(a, axis, -1) @ np.tri(length).T, -1, axis)


@implements(FUNCTIONS, "diff")
def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    a = np.moveaxis(a, axis, -1)
    for _ in range(n):
        a = a[..., 1:] - a[..., :-1]
    return np.moveaxis(a, -1, axis)


@implements(FUNCTIONS, "convolve")
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    short, long = sorted((traced(np.atleast_1d(each)) for each in (a, v)), key=len)
    edges = {"full": [len(short) - 1] * 2, "same": [len(short) // 2, (len(short) - 1) // 2],
             "valid": [0, 0]}
    if long.ndim > 1 or short.ndim > 1 or mode not in edges:
        raise Refusal(f"it takes two arrays of rank 1, and a mode among {tuple(edges)}")
    padded = pad(long, edges[mode])
    return np.lib.stride_tricks.sliding_window_view(padded, len(short)) @ short[::-1]


def by_ufunc(function: Function) -> Function:
    return lambda a, axis=0, **options: function(a, axis, **options)


FUNCTIONS.update({
    "sum": reduction(total),
    "mean": reduction(mean),
    "var": reduction(variance),
    "std": reduction(lambda a, axes, ddof=0: np.sqrt(variance(a, axes, ddof))),
    "prod": reduction(product),
    "ptp": reduction(lambda a, axes: peak(1)(a, axes) - peak(-1)(a, axes)),
    "any": reduction(lambda a, axes: peak(1)(truth(a), axes)),
    "all": reduction(lambda a, axes: peak(-1)(truth(a), axes)),
    **dict.fromkeys(["max", "amax"], reduction(peak(1))),
    **dict.fromkeys(["min", "amin"], reduction(peak(-1))),
    "inner": lambda a, b: dot(a, b, -1),
    "vdot": lambda a, b: np.conjugate(traced(a)).ravel() @ traced(b).ravel(),
    "outer": lambda a, b: traced(a).reshape(-1, 1) * traced(b).ravel(),
})
UFUNCS.update({f"{ufunc}.reduce": by_ufunc(FUNCTIONS[name]) for ufunc, name in {
    "add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}.items()})

"""NumPy's functions that arrange, join and make arrays."""
from __future__ import annotations

from typing import Any

import numpy as np

from ..addresses import flat_offsets
from ..graph import Refusal, check_size
from ..ops.shapes import Joined, Padded
from .elementwise import astype, is_complex
from .tensor import FUNCTIONS, Function, Tensor, holds_tensor, implements, made, moved, traced

MOVERS = [
    *(getattr(np, name) for name in """reshape ravel transpose swapaxes moveaxis squeeze expand_dims
      flip fliplr flipud rot90 roll repeat tile take delete broadcast_to diagonal split array_split
      hsplit vsplit atleast_1d atleast_2d copy""".split()),
    np.fft.fftshift, np.fft.ifftshift, np.lib.stride_tricks.sliding_window_view]
COPYING_PADS = "edge", "reflect", "symmetric", "wrap"


def axis_of(axis: Any, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Refusal(f"an array of rank {rank} has no axis {axis}")
    return int(axis % rank)


def mover(function: Function) -> Function:
    def move(array: Any, *arguments: Any, **named: Any) -> Any:
        if holds_tensor([*arguments, *named.values()]):
            raise Refusal("only its first argument may depend on the data")
        return moved(traced(array), lambda offsets: function(offsets, *arguments, **named))
    return move


@implements(FUNCTIONS, "concatenate")
def concatenate(arrays: Any, axis: int | None = 0) -> Tensor:
    pieces = [traced(each) for each in arrays if isinstance(each, Tensor) or np.size(each)]
    if axis is None:
        pieces, axis = [each.ravel() for each in pieces], 0
    axis = axis_of(axis, pieces[0].ndim)
    if len({(each.ndim, each.shape[:axis], each.shape[axis + 1:]) for each in pieces}) > 1:
        raise Refusal(f"the shapes {', '.join(str(each.shape) for each in pieces)} differ beyond "
                      f"axis {axis}")
    if is_complex(*pieces):
        pieces = [astype(each, complex) for each in pieces]
    if len(pieces) == 1:
        return Tensor(pieces[0].node)
    return made(Joined([each.node for each in pieces], axis))


@implements(FUNCTIONS, "pad")
def pad(array: Tensor, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    if mode in COPYING_PADS:
        return mover(np.pad)(array, pad_width, mode)
    if mode != "constant":
        raise Refusal(f"the mode is 'constant', or one of {COPYING_PADS}")
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    fills = np.broadcast_to(constant_values, (array.ndim, 2))
    if (widths < 0).any():
        raise Refusal("a width is negative")
    if not (widths.any() and fills.any()):
        return made(Padded(array.node, widths.tolist())) if widths.any() else Tensor(array.node)
    for axis in range(array.ndim):
        before, after = (np.full((*array.shape[:axis], width, *array.shape[axis + 1:]), fill)
                         for width, fill in zip(widths[axis], fills[axis]))
        array = concatenate([before, array, after], axis)
    return array


@implements(FUNCTIONS, "assign")
def assign(target: Tensor, index: Any, value: Any) -> Any:
    """What `target[index] = value` makes of the target."""
    value = traced(value)
    if value.node.is_complex and not target.node.is_complex:
        raise Refusal("a real array cannot take complex values")
    if isinstance(index, Tensor) and index.node.is_bool and (index.shape, value.size) == (
            target.shape, 1):
        return np.where(index, value.reshape(()), target)
    if holds_tensor(index):
        raise Refusal("an index cannot depend on the data. Choose with np.where")
    sources = np.full(target.shape, -1)
    sources[index] = flat_offsets(value.shape)
    return np.where(sources >= 0, moved(value, lambda offsets: offsets.ravel()[sources]), target)


@implements(FUNCTIONS, "full_like")
def full_like(a: Tensor, fill_value: Any, dtype: Any = None, shape: Any = None) -> Tensor:
    check_size(shape := a.shape if shape is None else tuple(np.atleast_1d(shape)))
    return traced(np.full(shape, fill_value, dtype or a.dtype))


def stack(arrays: Any, axis: int = 0) -> Tensor:
    return concatenate([np.expand_dims(traced(each), axis) for each in arrays], axis)


def hstack(tup: Any) -> Tensor:
    pieces = [traced(np.atleast_1d(each)) for each in tup]
    return concatenate(pieces, min(pieces[0].ndim - 1, 1))


FUNCTIONS.update({each.__name__: mover(each) for each in MOVERS})
FUNCTIONS.update({
    "stack": stack,
    "hstack": hstack,
    "vstack": lambda tup: concatenate([np.atleast_2d(traced(each)) for each in tup]),
    "column_stack": lambda tup: hstack([traced(each).reshape(len(each), -1) for each in tup]),
    "append": lambda arr, values, axis=None: concatenate([arr, values], axis),
    "zeros_like": lambda a, dtype=None, shape=None: full_like(a, 0, dtype, shape),
    "empty_like": lambda a, dtype=None, shape=None: full_like(a, 0, dtype, shape),
    "ones_like": lambda a, dtype=None, shape=None: full_like(a, 1, dtype, shape),
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": lambda a, axis=None: a.size if axis is None else a.shape[axis],
})

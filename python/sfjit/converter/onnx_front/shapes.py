"""ONNX's operators that make constants, and those that only move elements."""
from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..graph import Array, Refusal
from ..numpy_front.shapes import axis_of
from ..numpy_front.tensor import Tensor
from .layout import Order, elementwise
from .operators import choice, ints, known, operator, reserve

# By ONNX's number for each. Constants keep float32, in which a size of 10 times 0.7 is 7 and not 6.
TYPES: dict[int, Any] = {
    1: np.float32, 2: np.uint8, 3: np.int8, 4: np.uint16, 5: np.int16, 6: np.int32, 7: np.int64,
    9: bool, 10: np.float32, 11: np.float64, 12: np.uint32, 13: np.uint64, 16: np.float32}


def picked(x: Any, index: Any) -> Any:
    """What is left of a tensor may be nothing, which is a constant."""
    shape = np.broadcast_to(0, np.shape(x))[index].shape
    return x[index] if math.prod(shape) or not isinstance(x, Tensor) else np.zeros(shape)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


@operator("Constant")
def constant(*, value: Any = None, value_float: Any = None, value_floats: Any = None,
             value_int: Any = None, value_ints: Any = None) -> Array:
    given = [np.asarray(each, dtype) for each, dtype in [
        (value, None), (value_float, np.float32), (value_floats, np.float32),
        (value_int, np.int64), (value_ints, np.int64)] if each is not None]
    if len(given) != 1:
        raise Refusal("it must have one value")
    return given[0]


@operator("ConstantOfShape")
def constant_of_shape(shape: Any, *, value: Any = np.float32(0)) -> Array:
    reserve(sizes := ints(shape, "shape"))
    return np.broadcast_to(np.reshape(value, ()), sizes)


@operator("Range")
def range_of(start: Any, limit: Any, delta: Any) -> Array:
    first, stop, step = (known(each, "range").reshape(()) for each in (start, limit, delta))
    reserve([count := max(math.ceil((stop.item() - first.item()) / step.item()), 0)])
    return np.asarray(first + step * np.arange(count), first.dtype)


@operator("Shape", moves=True)
def shape_of(x: Any, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(np.shape(x)[start:end], np.int64)


@operator("Size", moves=True)
def size_of(x: Any) -> Array:
    return np.array(np.size(x), np.int64)


def converted(x: Any, dtype: Any) -> Any:
    kind = np.dtype(dtype).kind
    if not isinstance(x, Tensor):
        return x.astype(dtype)
    if kind not in "bf":
        raise Refusal(f"it makes {np.dtype(dtype)} of values that depend on the data, and a "
                      "network here computes with reals")
    return x if x.dtype.kind == kind else elementwise(lambda x: x.astype(dtype), x)


@operator("Cast")
def cast(x: Any, *, to: int, saturate: int = 1, round_mode: str = "up") -> Any:
    """The last two are for floats of 8 bits, which it refuses."""
    if to not in TYPES:
        raise Refusal(f"it casts to the element type {to}, which is no plain number")
    return converted(x, TYPES[to])


@operator("CastLike")
def cast_like(x: Any, like: Any, *, saturate: int = 1, round_mode: str = "up") -> Any:
    return converted(x, like.dtype)


@operator("Identity", moves=True)
def identity(x: Any) -> Any:
    return x


@operator("Reshape", moves=True)
def reshape(x: Any, shape: Any, *, allowzero: int = 0) -> Any:
    return np.reshape(x, [x.shape[axis] if size == 0 and not allowzero else size
                          for axis, size in enumerate(ints(shape, "shape"))])


@operator("Flatten", moves=True)
def flatten(x: Any, *, axis: int = 1) -> Any:
    axis = x.ndim if axis == x.ndim else axis_of(axis, x.ndim)
    return np.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze", moves=True)
def squeeze(x: Any, axes: Any = None) -> Any:
    return np.squeeze(x, None if axes is None else tuple(ints(axes, "axes")))


@operator("Unsqueeze", moves=True)
def unsqueeze(x: Any, axes: Any) -> Any:
    return np.expand_dims(x, tuple(ints(axes, "axes")))


@operator("Transpose", moves=True)
def transpose(x: Any, *, perm: Any = None) -> Any:
    return np.transpose(x, perm)


@operator("Expand", moves=True)
def expand(x: Any, shape: Any) -> Any:
    reserve(whole := np.broadcast_shapes(x.shape, tuple(ints(shape, "shape"))))
    return np.broadcast_to(x, whole)


@operator("Tile", moves=True)
def tile(x: Any, repeats: Any) -> Any:
    counts = ints(repeats, "repeats")
    reserve([size * count for size, count in zip(x.shape, counts, strict=True)])
    return np.tile(x, counts)


@operator("Concat", moves=True)
def concat(*pieces: Any, axis: int) -> Any:
    if len({each.ndim for each in pieces}) != 1:
        raise Refusal(f"the shapes {', '.join(str(each.shape) for each in pieces)} differ in rank")
    axis, order = axis_of(axis, pieces[0].ndim), Order(*pieces)
    reserve([sum(each.size for each in pieces)])
    return order.outward(np.concatenate([order.inward(each) for each in pieces], order.axis(axis)))


@operator("Split", moves=True)
def split(x: Any, split: Any = None, *, axis: int = 0, num_outputs: int | None = None,
          outputs: int) -> Any:
    length = x.shape[axis := axis_of(axis, x.ndim)]
    if split is None:
        each = -(-length // outputs)
        split = np.diff(np.minimum(np.arange(outputs + 1) * each, length))
    sizes = ints(split, "split")
    if sum(sizes) != length or min(sizes) < 0 or not len(sizes) == outputs == (
            num_outputs or outputs):
        raise Refusal(f"it cannot split {length} into {sizes}, for {outputs} outputs")
    return tuple(picked(x, along(axis, slice(end - size, end)))
                 for size, end in zip(sizes, np.cumsum(sizes)))


@operator("Slice", moves=True)
def slice_of(x: Any, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    count, index = len(ints(starts, "starts")), [slice(None)] * x.ndim
    for axis, start, end, step in zip(
            range(count) if axes is None else ints(axes, "axes"), ints(starts, "starts"),
            ints(ends, "ends"), [1] * count if steps is None else ints(steps, "steps"),
            strict=True):
        length = x.shape[axis_of(axis, x.ndim)]
        # Going backward from before the first element, ONNX takes that one, and NumPy none.
        index[axis] = slice(max(start, -length), end, step)
    return picked(x, tuple(index))


@operator("Gather", moves=True)
def gather(x: Any, indices: Any, *, axis: int = 0) -> Any:
    axis, places = axis_of(axis, x.ndim), known(indices, "indices")
    reserve((*x.shape[:axis], *places.shape, *x.shape[axis + 1:]))
    return picked(x, along(axis, places))


@operator("DepthToSpace", moves=True)
def depth_to_space(x: Any, *, blocksize: int, mode: str = "DCR") -> Any:
    choice("mode", mode, "DCR", "CRD")
    count, _, high, wide = x.shape
    if mode == "DCR":
        blocks = x.reshape(count, blocksize, blocksize, -1, high, wide).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(count, -1, blocksize, blocksize, high, wide).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(count, -1, high * blocksize, wide * blocksize)


@operator("SpaceToDepth", moves=True)
def space_to_depth(x: Any, *, blocksize: int) -> Any:
    count, channels, high, wide = x.shape
    blocks = x.reshape(count, channels, high // blocksize, blocksize, wide // blocksize, blocksize)
    return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(count, -1, *blocks.shape[2::2])


@operator("Trilu")
def trilu(x: Any, k: Any = 0, *, upper: int = 1) -> Any:
    rows, columns = np.indices(x.shape[-2:], sparse=True)
    beyond = columns - rows - ints(k, "k")[0]
    return np.where(beyond >= 0 if upper else beyond <= 0, x, np.zeros((), x.dtype))


def padded(x: Any, widths: Any, fill: float = 0) -> Any:
    order = Order(x)
    return order.outward(np.pad(order.inward(x), order.each(widths), constant_values=fill))


@operator("Pad", moves=True)
def pad(x: Any, pads: Any, constant_value: Any = 0, axes: Any = None, *, mode: Any = "constant",
        value: float | None = None) -> Any:
    choice("mode", mode, "constant", "edge", "reflect", "wrap")
    own = range(x.ndim) if axes is None else ints(axes, "axes")
    widths = np.zeros((x.ndim, 2), object)
    widths[[axis_of(axis, x.ndim) for axis in own]] = np.reshape(ints(pads, "pads"),
                                                                 (2, len(own))).T
    reserve(list(widths.sum(1) + x.shape))
    x = x[tuple(slice(max(-before, 0), size + min(after, 0))
                for size, (before, after) in zip(x.shape, widths))]
    grown = np.maximum(widths, 0).tolist()
    if mode == "constant":
        return padded(x, grown, value or known(constant_value, "constant_value").item())
    return np.pad(x, grown, mode)

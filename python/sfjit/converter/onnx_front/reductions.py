"""ONNX's matrix products, reductions and normalizations."""
from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..graph import Array, Constant, Refusal
from ..numpy_front.shapes import axis_of
from ..numpy_front.sums import axes_of
from ..numpy_front.tensor import Function, Tensor, node_of, traced
from ..ops.arithmetic import Add, Select
from .layout import Order, elementwise
from .operators import OPERATORS, at_most, ints, known, operator

HIDING = -9000  # exporters add -10000, -1e9, the least float or -infinity


@operator("MatMul")
def matmul(a: Any, b: Any) -> Any:
    return traced(a) @ b


@operator("Gemm")
def gemm(a: Any, b: Any, c: Any = None, *, alpha: float = 1, beta: float = 1, transA: int = 0,
         transB: int = 0) -> Any:
    if (a.ndim, b.ndim) != (2, 2):
        raise Refusal(f"it takes two matrices, and not {a.shape} and {b.shape}")
    product = matmul(a.T if transA else a, b.T if transB else b)
    product = product if alpha == 1 else product * alpha
    return product if c is None else product + np.broadcast_to(c * beta, product.shape)


@operator("Einsum")
def einsum(*operands: Any, equation: str) -> Any:
    return np.einsum(equation, *map(traced, operands))


def over_axes(function: Function, x: Any, axes: Sequence[int], keeps: bool = True) -> Any:
    """`function` takes a tensor and some axes. It gives the same rank, and may leave those as 1."""
    order, own = Order(x), axes_of(axes, x.ndim)
    if len(set(own)) < len(own):
        raise Refusal(f"its axes are {list(axes)}, and one of them comes twice")
    result = order.outward(function(order.inward(x), tuple(sorted(map(order.axis, own)))))
    return result if keeps else np.squeeze(result, tuple(own))


def reduced(method: Function, x: Any, axes: tuple[int, ...], then: Function = lambda y: y) -> Any:
    """Keeps the axes, but only after `then`, which so fuses with the reduction."""
    return np.expand_dims(then(method(x, axes)), axes)


def exponentials(x: Any, axes: tuple[int, ...]) -> tuple[Any, Any]:
    """The greatest, and the exponential of each one's distance from that."""
    peak = reduced(np.max, x, axes)
    return peak, at_most(1, np.exp(x - peak))


def total_of(terms: Any, axes: tuple[int, ...], then: Function) -> Any:
    """Of exponentials, one of which is 1."""
    count = math.prod(terms.shape[axis] for axis in axes)
    return reduced(np.sum, terms, axes, lambda total: then(at_most(count, total)))


def log_sum_exp(x: Any, axes: tuple[int, ...]) -> Any:
    peak, terms = exponentials(x, axes)
    return peak + total_of(terms, axes, np.log)


def unmasked(x: Any, axes: tuple[int, ...]) -> tuple[Any, Array]:
    """Attention hides a score by making it hugely negative, which no format holds beside the
    others. This gives the scores without that, and which of them count."""
    node, nothing = node_of(x), (x, np.ones((), bool))
    if isinstance(node, Select) and isinstance(node.operands[0], Constant):
        truth, values = node.operands[0].value != 0, node.operands[1:]
    elif isinstance(node, Add) and node.sign > 0:
        truth, values = None, node.operands
    else:
        return nothing
    scores, fill = sorted(values, key=lambda each: isinstance(each, Constant))
    if not isinstance(fill, Constant) or isinstance(scores, Constant) or scores.shape != x.shape:
        return nothing
    offsets = fill.value if truth is None else np.where(truth == (fill is values[0]), fill.value, 0)
    offsets = offsets[(None,) * (x.ndim - offsets.ndim)]
    counts = offsets > HIDING
    only_hides = truth is None or fill.value.max() <= HIDING
    if counts.all() or not (only_hides and counts.any(axes).all()):
        return nothing
    return Tensor(scores) + np.where(counts, offsets, 0), counts


def softmax(x: Any, axes: tuple[int, ...]) -> Any:
    x, counts = unmasked(x, axes)
    if counts.all():
        _, terms = exponentials(x, axes)
    else:
        _, terms = exponentials(np.where(counts, x, reduced(np.min, x, axes)), axes)
        terms = at_most(1, np.where(counts, terms, 0))
    return at_most(1, terms * total_of(terms, axes, lambda total: at_most(1, 1 / total)))


def log_softmax(x: Any, axes: tuple[int, ...]) -> Any:
    peak, terms = exponentials(x, axes)
    return x - peak - total_of(terms, axes, np.log)


def along_classes(function: Function) -> Function:
    def along_axis(x: Any, *, opset: int, axis: int | None = None) -> Any:
        if opset >= 13:
            return over_axes(function, x, [-1 if axis is None else axis])
        return over_axes(function, x, range(axis_of(1 if axis is None else axis, x.ndim), x.ndim))
    return along_axis


def reduction(function: Function) -> Function:
    def reduce(x: Any, axes: Any = None, *, keepdims: int = 1,
               noop_with_empty_axes: int = 0) -> Any:
        own = [] if axes is None else ints(axes, "axes")
        return over_axes(function, x, own or range(0 if noop_with_empty_axes else x.ndim),
                         bool(keepdims))
    return reduce


def mean(x: Any, axes: tuple[int, ...]) -> Any:
    return np.mean(x, axes) if isinstance(x, Tensor) else np.mean(x, axes).astype(x.dtype)


REDUCTIONS: dict[str, Function] = {
    "ReduceSum": lambda x, axes: reduced(np.sum, x, axes),
    "ReduceMean": lambda x, axes: reduced(mean, x, axes),
    "ReduceMax": lambda x, axes: reduced(np.max, x, axes),
    "ReduceMin": lambda x, axes: reduced(np.min, x, axes),
    "ReduceProd": lambda x, axes: reduced(np.prod, x, axes),
    "ReduceSumSquare": lambda x, axes: reduced(np.sum, x * x, axes),
    "ReduceL1": lambda x, axes: reduced(np.sum, abs(x), axes),
    "ReduceL2": lambda x, axes: reduced(np.sum, x * x, axes, np.sqrt),
    "ReduceLogSum": lambda x, axes: reduced(np.sum, x, axes, np.log),
    "ReduceLogSumExp": log_sum_exp,
}
OPERATORS.update({name: reduction(each) for name, each in REDUCTIONS.items()},
                 Softmax=along_classes(softmax), LogSoftmax=along_classes(log_softmax))


def affine(x: Any, scale: Any, bias: Any) -> Any:
    scaled = elementwise(np.multiply, x, scale)
    return scaled if bias is None else elementwise(np.add, scaled, bias)


def by_channel(value: Any, x: Any) -> Any:
    return value.reshape(x.shape[1], *[1] * (x.ndim - 2))


@operator("BatchNormalization")
def batch_normalization(x: Any, scale: Any, bias: Any, mean: Any, variance: Any, *,
                        epsilon: float = 1e-5, momentum: float = 0.9, spatial: int = 1,
                        training_mode: int = 0, is_test: int = 1, outputs: int) -> Any:
    """The momentum acts only in training."""
    if training_mode or not is_test or outputs > 1:
        raise Refusal("it is in training mode; export the model for inference")
    gain = scale / np.sqrt(variance + epsilon)
    both = gain, bias - mean * gain
    return affine(x, *(by_channel(each, x) if spatial else each for each in both))


def standardized(x: Any, axes: Sequence[int], epsilon: float) -> tuple[Any, Any, Any]:
    """With its mean, and the reciprocal of its deviation."""
    average = over_axes(REDUCTIONS["ReduceMean"], x, axes)
    centred = elementwise(np.subtract, x, average)
    inverse = inverse_rms(centred, axes, epsilon)
    return elementwise(np.multiply, centred, inverse), average, inverse


def inverse_rms(x: Any, axes: Sequence[int], epsilon: float) -> Any:
    return over_axes(lambda x, axes: reduced(np.mean, x * x, axes,
                                             lambda power: (power + epsilon)**-0.5), x, axes)


@operator("LayerNormalization")
def layer_normalization(x: Any, scale: Any, bias: Any = None, *, axis: int = -1,
                        epsilon: float = 1e-5, stash_type: int = 1) -> Any:
    """`stash_type` is the float that a runtime computes in, as in the two below."""
    normal, *others = standardized(x, range(axis_of(axis, x.ndim), x.ndim), epsilon)
    return affine(normal, scale, bias), *others


@operator("RMSNormalization")
def rms_normalization(x: Any, scale: Any, *, axis: int = -1, epsilon: float = 1e-5,
                      stash_type: int = 1) -> Any:
    inverse = inverse_rms(x, range(axis_of(axis, x.ndim), x.ndim), epsilon)
    return affine(elementwise(np.multiply, x, inverse), scale, None)


@operator("GroupNormalization")
def group_normalization(x: Any, scale: Any, bias: Any, *, num_groups: int, epsilon: float = 1e-5,
                        stash_type: int = 1, opset: int) -> Any:
    grouped = x.reshape(len(x), num_groups, -1, *x.shape[2:])
    normal = standardized(grouped, range(2, grouped.ndim), epsilon)[0].reshape(x.shape)
    if opset < 21:
        scale, bias = (np.repeat(each, grouped.shape[2]) for each in (scale, bias))
    return affine(normal, by_channel(scale, x), by_channel(bias, x))


@operator("InstanceNormalization")
def instance_normalization(x: Any, scale: Any, bias: Any, *, epsilon: float = 1e-5) -> Any:
    return affine(standardized(x, range(2, x.ndim), epsilon)[0], by_channel(scale, x),
                  by_channel(bias, x))


@operator("CumSum")
def cumsum(x: Any, axis: Any, *, exclusive: int = 0, reverse: int = 0) -> Any:
    own = axis_of(known(axis, "axis").item(), x.ndim)
    x = np.flip(x, own) if reverse else x
    totals = np.cumsum(x, own) - x if exclusive else np.cumsum(x, own)
    return np.flip(totals, own) if reverse else totals

"""Keeps each tensor in the order in which its producer stores it.

ONNX has channels first, and a convolution is fastest with channels last. So it stores them last,
and gives a transposed view. The ops after it then work in that order too, and hand on a view.
"""
from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..addresses import compressed
from ..graph import Node, Shape
from ..numpy_front.tensor import Function, Tensor
from ..ops.shapes import View
from .operators import reserve


def base_of(value: Tensor) -> Node:
    return value.node.operands[0] if isinstance(value.node, View) else value.node


def has_table(value: Any) -> bool:
    return isinstance(value, Tensor) and isinstance(value.node, View) and (
        value.node.addresses.table is not None)


def memory_order(*values: Any) -> list[int]:
    """The axes, outermost first, of the value that was computed last, which an op may fuse with."""
    rank = np.ndim(values[0])
    tensors = [each for each in values if isinstance(each, Tensor)]
    view = max(tensors, key=lambda each: base_of(each).number).node if tensors else None
    if not isinstance(view, View):
        return list(range(rank))
    distances = {axis: view.addresses.distance_along(axis) for axis in range(rank)
                 if view.shape[axis] > 1}
    if not all(distances.values()):
        return list(range(rank))
    long = iter(sorted(distances, key=lambda axis: -distances[axis]))
    short = iter(axis for axis in range(rank) if axis not in distances)
    # An axis of 1 may stand anywhere, and goes where the stored tensor has one.
    stored = view.operands[0].shape
    like = stored if (len(stored), stored.count(1)) == (rank, view.shape.count(1)) else view.shape
    return [next(short if size == 1 else long) for size in like]


class Order:
    """Goes between ONNX's axes and those of memory."""

    def __init__(self, *values: Any) -> None:
        self.axes = memory_order(*values)

    def inward(self, value: Any) -> Any:
        whole = value[(None,) * (len(self.axes) - np.ndim(value))]
        return np.transpose(whole, self.axes)

    def outward(self, value: Any) -> Any:
        return np.transpose(value, np.argsort(self.axes))

    def axis(self, axis: int) -> int:
        return self.axes.index(axis)

    def each(self, by_axis: Sequence[Any]) -> list[Any]:
        return [by_axis[axis] for axis in self.axes]


def reshaped(value: Any, whole: Shape, shape: Shape) -> Any:
    if np.size(value) == 1:
        return np.reshape(value, ())
    spread = np.reshape(np.broadcast_to(value, whole), shape)
    return spread if isinstance(spread, Tensor) else compressed(spread)


def elementwise(function: Function, *values: Any) -> Any:
    """In the order and the shape of the stored tensor, so that it fuses with that one's kernel."""
    shape = np.broadcast_shapes(*map(np.shape, values))
    reserve(shape)
    whole = [each for each in values if isinstance(each, Tensor) and each.shape == shape]
    if not whole:
        return function(*values)
    order = Order(*whole)
    values = tuple(map(order.inward, values))
    lead = order.inward(max(whole, key=lambda each: base_of(each).number))
    if isinstance(lead.node, View) and lead.node.is_reshape:
        flat = [reshaped(each, lead.shape, base_of(lead).shape) for each in values]
        if sum(map(has_table, flat)) <= sum(map(has_table, values)):
            return order.outward(np.reshape(function(*flat), lead.shape))
    return order.outward(function(*values))

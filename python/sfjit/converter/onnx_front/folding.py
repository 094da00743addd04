"""Folds constant gains and offsets, such as a batch normalization's, into the layer before them."""
from __future__ import annotations

import collections
from collections.abc import Iterable

import numpy as np

from ..addresses import compressed
from ..graph import Array, Constant, Node, ancestors
from ..ops.arithmetic import Add, Multiply
from ..ops.sums import Weighted


def split(node: Node) -> tuple[Node, Array] | None:
    """The variable and the constant of a sum or a product, which has the variable's shape."""
    if not isinstance(node, Add | Multiply):
        return None
    sign = node.sign if isinstance(node, Add) else 1
    variable, constant = node.operands if sign < 0 else sorted(
        node.operands, key=lambda each: isinstance(each, Constant))
    if not isinstance(constant, Constant) or variable.shape != node.shape:
        return None
    return variable, compressed(constant.value * sign)


def constant_for(node: Node, value: Array) -> Constant:
    constant = Constant(value)
    constant.op, constant.number = node.op, -constant.number  # before any node that uses it
    return constant


def set_offset(node: Add, variable: Node, offset: Array) -> None:
    node.operands, node.sign = (variable, constant_for(node, offset)), 1


def fold(outputs: Iterable[Node]) -> None:
    """It changes the nodes in place, and only those that have no other user."""
    nodes = ancestors(outputs)
    uses = collections.Counter(operand for node in nodes for operand in node.operands)

    def scale(node: Node, gain: Array) -> bool:
        if uses[node] > 1:
            return False
        if isinstance(node, Add) and (parts := split(node)) and scale(parts[0], gain):
            set_offset(node, parts[0], parts[1] * gain)
            return True
        if not isinstance(node, Weighted) or node.weights.shape != np.broadcast_shapes(
                node.weights.shape, node.spread(gain).shape):
            return False
        node.reweigh(constant_for(node, node.weights * node.spread(gain)))
        return True

    def shift(node: Node, offset: Array) -> bool:
        if uses[node] > 1 or not isinstance(node, Add) or not (parts := split(node)):
            return False
        set_offset(node, parts[0], parts[1] + offset)
        return True

    heirs: dict[Node, Node] = {}
    for node in nodes:
        node.operands = tuple(heirs.get(each, each) for each in node.operands)
        if (parts := split(node)) and (shift if isinstance(node, Add) else scale)(*parts):
            heirs[node], uses[parts[0]] = parts[0], uses[node]

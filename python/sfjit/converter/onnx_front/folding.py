"""Makes a layer of each sum by constant weights, and folds into it the constant gains and offsets
that follow, such as a bias and a batch normalization."""
from __future__ import annotations

import collections
from collections.abc import Iterable

import numpy as np

from ..addresses import compressed
from ..graph import Array, Constant, Node, ancestors
from ..ops.arithmetic import Add, Gain, Multiply
from ..ops.layers import Layer
from ..ops.sums import Weighted


def as_layer(node: Weighted) -> Layer:
    operand, weights = node.operands
    assert isinstance(weights, Constant)
    layer = Layer(node.summed_axes, operand, weights)
    layer.number, layer.op, layer.loop = node.number, node.op, node.loop
    return layer


def absorbs(layer: Layer, node: Node) -> bool:
    """If it can, the layer becomes what its one user makes of it."""
    others = [each for each in node.operands if each is not layer]
    if isinstance(node, Gain):
        constant = np.array(node.factor)
    elif isinstance(node, Add | Multiply) and isinstance(others[0], Constant):
        constant = compressed(others[0].value)
    else:
        return False
    if not (layer.takes(constant) and np.isfinite(constant).all() and node.loop is layer.loop):
        return False
    gain: Array = constant
    offset: Array = np.zeros(())
    if isinstance(node, Add):
        signs = 1, node.sign
        own = node.operands.index(layer)
        gain, offset = np.array(signs[own]), constant * signs[1 - own]
    layer.weights, layer.bias = layer.weights * layer.spread(gain), layer.bias * gain + offset
    layer.ceiling = node.ceiling
    return True


def fold(outputs: Iterable[Node]) -> None:
    nodes = ancestors(outputs)
    uses = collections.Counter(operand for node in nodes for operand in node.operands)
    heirs: dict[Node, Node] = {}
    for node in nodes:
        node.operands = tuple(heirs.get(each, each) for each in node.operands)
        if isinstance(node, Weighted) and not node.bands:
            heirs[node] = as_layer(node)
        for each in node.operands:
            if isinstance(each, Layer) and uses[each] == 1 and absorbs(each, node):
                heirs[node] = each
        if node in heirs:
            uses[heirs[node]] = uses[node]

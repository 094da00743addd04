"""Ops that only move elements."""
from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..addresses import Addresses, flat_offsets
from ..fixed import Fixed
from ..graph import MOST_VIEWED, Array, Constant, Elementwise, History, Node, Shape

if TYPE_CHECKING:
    from ..step import Step


def ceiling_of(nodes: Sequence[Node]) -> float:
    return max((each.peak if isinstance(each, Constant) else each.ceiling for each in nodes),
               default=math.inf)


class View(Node):
    """Some elements of a tensor in memory, which is no view itself. It costs no kernel."""

    most_elements = MOST_VIEWED

    def __init__(self, base: Node, addresses: Addresses) -> None:
        super().__init__((), base)
        # It may be only a step to a smaller view, so the graph checks its size.
        self.shape, self.size = addresses.shape, math.prod(addresses.shape)
        self.addresses = addresses
        self.is_complex, self.is_bool, self.ceiling = base.is_complex, base.is_bool, base.ceiling

    @property
    def is_reshape(self) -> bool:
        return self.size == self.operands[0].size and self.addresses.is_dense

    def forward(self, values: Sequence[Array], history: History) -> Array:
        return self.addresses.pick(values[0])

    def backward(self, gradient: Array, values: Sequence[Array], result: Array,
                 history: History) -> list[Array]:
        offsets = self.addresses.offsets().reshape(-1)

        def gathered(part: Array) -> Array:
            return np.bincount(offsets, part.reshape(-1), values[0].size).reshape(values[0].shape)

        total = gathered(gradient.real)
        return [total + 1j * gathered(gradient.imag) if self.is_complex else total]


class Copy(Elementwise):
    """As for a view whose rows must lie together."""

    def __init__(self, operand: Node) -> None:
        super().__init__(operand)
        self.is_complex, self.is_bool = operand.is_complex, operand.is_bool
        self.ceiling = ceiling_of([operand])

    def forward(self, values: Sequence[Array], history: History) -> Array:
        return values[0]

    def backward(self, gradient: Array, values: Sequence[Array], result: Array,
                 history: History) -> list[Array]:
        return [gradient]

    def lower(self, step: Step) -> list[Fixed]:
        if not isinstance(operand := self.operands[0], Constant):
            return step.values[operand]
        scale = (step.limits.of(operand) or 1) / 2**40
        return [step.rounded(part, scale)
                for part in [operand.value.real, operand.value.imag][:1 + self.is_complex]]


class Output(Copy):
    """A last reshape is left to the port, so that the kernel before it can store straight there."""

    def __init__(self, value: Node) -> None:
        super().__init__(value.operands[0] if isinstance(value, View) and value.is_reshape
                         else value)
        self._port_shape = value.shape

    @property
    def port_shape(self) -> Shape:
        return self._port_shape


def in_rows(node: Node) -> Node:
    """The same, such that it will be in memory with the elements of each row side by side."""
    is_scattered = isinstance(node, View) and node.shape[-1] > 1 and (
        node.addresses.strides[-1] != 1)
    return Copy(node) if is_scattered or isinstance(node, Constant) else node


class Assembled(Node):
    """Its pieces are all real or all complex, and each one's kernel stores it in its place."""

    def __init__(self, shape: Shape, pieces: Sequence[Node], *others: Node) -> None:
        super().__init__(shape, *pieces, *others)
        self._count, self.ceiling = len(pieces), ceiling_of(pieces)
        self.is_complex = any(each.is_complex for each in pieces)

    @property
    def pieces(self) -> tuple[Node, ...]:
        return self.operands[:self._count]

    def has_one_source(self) -> bool:
        """But for zeros."""
        return sum(not isinstance(each, Constant) or bool(each.value.any())
                   for each in self.pieces) == 1

    def split(self, whole: Array) -> list[Array]:
        """A view for each piece."""
        raise NotImplementedError

    def places(self) -> list[Addresses]:
        offsets = flat_offsets(self.shape)
        return [Addresses(each, offsets) for each in self.split(offsets)]

    def backward(self, gradient: Array, values: Sequence[Array], result: Array,
                 history: History) -> Sequence[Array | float]:
        return [*self.split(gradient), *[0] * (len(values) - self._count)]


class Padded(Assembled):
    """With so many zeros before and after each axis."""

    def __init__(self, operand: Node, widths: Sequence[Sequence[int]]) -> None:
        super().__init__(tuple(size + sum(both) for size, both in zip(operand.shape, widths)),
                         [operand])
        self._inside = tuple(slice(before, before + size)
                             for size, (before, _) in zip(operand.shape, widths))

    def split(self, whole: Array) -> list[Array]:
        return [whole[self._inside]]

    def forward(self, values: Sequence[Array], history: History) -> Array:
        whole = np.zeros(self.shape, values[0].dtype)
        whole[self._inside] = values[0]
        return whole


class Joined(Assembled):
    """Pieces side by side along an axis."""

    gap = 0  # before the first

    def __init__(self, pieces: Sequence[Node], axis: int) -> None:
        self.axis = axis
        self.ends = list(itertools.accumulate((each.shape[axis] for each in pieces),
                                              initial=self.gap))
        shape = pieces[0].shape
        super().__init__((*shape[:axis], self.ends[-1], *shape[axis + 1:]), pieces)
        self.is_bool = all(each.is_bool for each in pieces)

    def split(self, whole: Array) -> list[Array]:
        return np.split(whole, self.ends, self.axis)[1:-1]

    def forward(self, values: Sequence[Array], history: History) -> Array:
        return np.concatenate(values, self.axis)


class Delayed(Joined):
    """Real rows, each after the last `keep` samples of the calls before. `margin` is how far past
    its end a reader's dead lanes may load."""

    is_stateful = True

    def __init__(self, signal: Node, keep: int, margin: int = 0) -> None:
        self.gap = self.keep = keep
        self.margin = margin
        super().__init__([Copy(signal) if isinstance(signal, Constant) else signal],
                         len(signal.shape) - 1)

    def forward(self, values: Sequence[Array], history: History) -> Array:
        past = history.get(self, np.zeros((*self.shape[:-1], self.keep)))
        both: Array = np.concatenate([past, values[0]], -1)
        history[self] = both[..., -self.keep:].copy()
        return both

    def backward(self, gradient: Array, values: Sequence[Array], result: Array,
                 history: History) -> list[Array]:
        # The next call's gradient is not known yet. The last one's is as good, on average.
        total = gradient.copy()
        total[..., -self.keep:] += history.get(self, 0)
        history[self] = total[..., :self.keep]
        return self.split(total)

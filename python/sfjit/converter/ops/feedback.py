"""Values that come round again: from call to call, or from trip to trip of a loop.

Each is two nodes with one format and one scale. The first is read before its value has been
computed, and the second, its `fed_by`, stores that value.
"""
from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..graph import Array, History, Node, Shape
from .shapes import Assembled

Unrolled = Callable[..., Sequence[Array]]


class Recalled(Assembled):
    """What the last call kept, or zeros."""

    is_stateful = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, [])

    def forward(self, values: Sequence[Array], history: History) -> Array:
        return np.asarray(history.get(self, np.zeros(self.shape)))

    def split(self, whole: Array) -> list[Array]:
        return []

    def degree(self, degrees: Sequence[float]) -> float:
        return 1


class Kept(Assembled):
    def __init__(self, value: Node, start: Recalled) -> None:
        super().__init__(start.shape, [value])
        self.start, start.fed_by = start, self

    def forward(self, values: Sequence[Array], history: History) -> Array:
        history[self.start] = values[0].copy()
        return values[0]

    def split(self, whole: Array) -> list[Array]:
        return [whole]


class Carried(Assembled):
    """A loop's carry before each trip and after the last, along a new first axis.

    The loop's body is ordinary nodes, which have that axis too, and so in float64 run for all the
    trips at once. That needs the carries beforehand, which `unrolled` gives from the trips' inputs
    and from the first carries.
    """

    def __init__(self, inputs: Node, starts: Sequence[Node], which: int,
                 unrolled: Unrolled) -> None:
        super().__init__((inputs.shape[0] + 1, *starts[which].shape[1:]), [starts[which]], inputs,
                         *starts)
        self._which, self._unrolled = which, unrolled
        self.ceiling = np.inf

    def forward(self, values: Sequence[Array], history: History) -> Array:
        return self._unrolled(*values[1:])[self._which]

    def split(self, whole: Array) -> list[Array]:
        return [whole[:1]]


class Advanced(Assembled):
    """The same as its `start`, once each trip has stored the next one's carry."""

    def __init__(self, value: Node, start: Carried) -> None:
        super().__init__(start.shape, [value], start)
        self.start, start.fed_by = start, self
        self.ceiling = max(value.ceiling, start.pieces[0].ceiling)

    def forward(self, values: Sequence[Array], history: History) -> Array:
        return values[1]

    def split(self, whole: Array) -> list[Array]:
        return [whole[1:]]

"""One kernel while it is traced: its tile, its memory, and the values of its nodes."""
from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _language as sf
from .._dtypes import int16, int32, int64
from .addresses import Addresses, compressed
from .fixed import FACTOR_BITS, Fixed, aligned, cut
from .graph import WIDEST_TILE, Array, Constant, Node, Refusal, Shape
from .limits import SPARE, Limits
from .memory import Slot, Source

if TYPE_CHECKING:
    from .lowering import Lowering

LANES = 4096  # in a tile, which then stays in the first-level cache
RANK, GRID_AXES, LONGEST_GRID_AXIS = 3, 3, 65535


def even_piece(length: int, most: int) -> int:
    """The size of the pieces of an axis. One that divides it needs no mask."""
    if length <= most:
        return length
    divisors = [size for size in range(most, most // 4, -1) if length % size == 0]
    return max(divisors, key=lambda size: (size % 16 == 0, size), default=most)


def all_of(masks: Sequence[Any]) -> Any:
    return functools.reduce(operator.and_, masks) if masks else True


class Step:
    """`pointer` gives a slot's memory, and so tells the lowering what the kernel takes. In a loop,
    `trip` has the one index of the first axis that the kernel works on."""

    def __init__(self, lowering: Lowering, pointer: Callable[[Slot], Any],
                 trip: Sequence[Any]) -> None:
        self._lowering, self.pointer, self._trip = lowering, pointer, trip
        self.limits: Limits = lowering.limits
        self.grid: Shape = (1,)
        self.index: tuple[Any, ...] = ()  # into its result
        self.values: dict[Node, list[Fixed]] = {}
        # The scale that suits what it stores, and whether its ops after the sum only clamp that.
        self.goal: float = 1
        self.only_clamps: bool = False
        self._masks: dict[int, Any] = {}  # by axis
        self._is_one_row = False

    @property
    def mask(self) -> Any:
        return all_of(list(self._masks.values()))

    def programs(self, counts: Sequence[int]) -> list[Any]:
        """A program for each index into `counts`. Gives this one's."""
        indices: list[Any] = [0] * len(counts)
        grid: list[int] = []
        axes = [axis for axis in reversed(range(len(counts))) if counts[axis] > 1]
        for at, axis in enumerate(axes):
            if at < GRID_AXES:
                grid.append(counts[axis])
                indices[axis] = sf.program_id(at)
            else:  # the grid's last axis takes all that are left
                rest, inner = indices[axes[at - 1]], counts[axes[at - 1]]
                indices[axes[at - 1]], indices[axis] = rest % inner, rest // inner
                grid[-1] *= counts[axis]
        if max(grid, default=1) > LONGEST_GRID_AXIS:
            raise Refusal(f"this takes {max(grid):,} rows or tiles along one axis, and the limit "
                          f"is {LONGEST_GRID_AXIS:,}; convert it for shorter blocks")
        self.grid = tuple(grid) or (1,)
        return indices

    def tile(self, shape: Shape, widest: int = LANES) -> None:
        """Covers the shape with tiles of its last axes. The very last takes up to `widest`."""
        shape = (1, *shape[1:]) if self._trip else shape
        sizes, room = [1] * len(shape), LANES
        axes = [axis for axis in reversed(range(len(shape))) if shape[axis] > 1][:RANK]
        for axis in axes:
            sizes[axis] = even_piece(shape[axis], min(room, widest) if axis == axes[0] else room)
            room //= sizes[axis]
        index = self.programs([-(-length // size) for length, size in zip(shape, sizes)])
        for depth, axis in enumerate(axes):
            if sizes[axis] > 1:
                lanes = sf.arange(0, sizes[axis]).reshape(-1, *[1] * depth)
                index[axis] = index[axis] * sizes[axis] + lanes
            if shape[axis] % sizes[axis]:
                self._masks[axis] = index[axis] < shape[axis]
        self.index = (*self._trip, *index[len(self._trip):])

    def tile_for_sum(self, shape: Shape) -> None:
        self.tile(shape, WIDEST_TILE)

    def tile_in_row(self, row: Sequence[Any], index: Any, masks: Sequence[Any]) -> None:
        """For a node that has laid out its own tile, within one row."""
        self.index, self._is_one_row = (*row, index), True
        if masks := [each for each in masks if each is not True]:
            self._masks[len(row)] = all_of(masks)

    def row_peaks(self, sizes: Any) -> Any:
        live = sf.where(self.mask, sizes, sf.zeros(self.index[-1].shape, int64))
        return sf.max(live) if self._is_one_row else sf.max(live, -1, keepdims=True)

    def locate(self, addresses: Addresses, index: Sequence[Any]) -> tuple[Any, Any]:
        """The offsets at an index, which is broadcast as in NumPy, and which of them are live."""
        skipped = len(index) - len(addresses.shape)
        offset: Any = addresses.start
        for stride, each in zip(addresses.strides, index[skipped:]):
            offset = offset + each * stride if stride else offset
        if addresses.table is not None:
            offset = offset + self.constant(addresses.table, index)
        return offset, all_of([mask for axis, mask in self._masks.items()
                               if axis >= skipped and addresses.varies_along(axis - skipped)])

    def table(self, ints: Array) -> Any:
        """A pointer to constants."""
        peak = int(np.abs(ints).max())
        dtype = int16 if peak < 2**15 else int32 if peak < 2**31 else int64
        return self.pointer(self._lowering.constant(ints.astype(np.int64), dtype))

    def constant(self, ints: Array, index: Sequence[Any] | None = None) -> Any:
        """Its elements at an index, by default the tile's."""
        if (ints := compressed(ints)).size == 1:
            return int(ints.flat[0])
        offset, mask = self.locate(Addresses.dense(ints.shape),
                                   self.index if index is None else index)
        return sf.load(self.table(ints) + offset, mask)

    def rounded(self, reals: Array, scale: float) -> Fixed:
        ints = np.rint(reals / scale).astype(np.int64)
        return Fixed(self.constant(ints), scale, int(np.abs(ints).max()))

    def state(self, node: Node, shape: Shape) -> Any:
        """A pointer to the int64s that the node keeps."""
        return self.pointer(self._lowering.state(node, shape, int64))

    def source(self, node: Node) -> Source:
        return self._lowering.source(node)

    def precision(self, node: Node) -> int:
        return self._lowering.plan.precisions.get(node, 0)

    def value(self, node: Node) -> Fixed:
        """Of an operand that is real, and no constant."""
        return self.values[node][0]

    def factors(self, node: Node, precision: int, is_first: bool = False) -> list[Fixed]:
        """An operand's parts, cut so that any two make a product. One that was worth 32 bits of
        memory keeps them, but for a last one, which only the first of two factors has room for."""
        precision = max(precision, node.is_in_memory)
        bits = FACTOR_BITS[precision] - (precision and not is_first)
        if isinstance(node, Constant):
            peak = float(np.abs(node.value).max()) or 1
            # Small integers, as in a mask, stay exact.
            is_whole = peak < 2**bits and (node.value == np.rint(node.value)).all()
            scale = 1 if is_whole else peak / (2**bits - 1)
            return [self.rounded(node.value, scale)]
        parts = self.parts(node, precision)
        limit = self.limits.of(node, parts[0].worst, SPARE if precision else 1)
        return [cut(each, limit, bits) for each in parts]

    def parts(self, node: Node, precision: int) -> list[Fixed]:
        """With one scale, one bound and one exponent."""
        parts = self.values[node]
        if parts[0].scale != parts[-1].scale or not parts[0].has_exponent_of(parts[-1]):
            parts = aligned(parts, self.limits.of(node), precision)
        return [replace(each, bound=max(parts[0].bound, parts[-1].bound)) for each in parts]

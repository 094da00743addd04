"""Where the elements of a tensor lie in memory."""
from __future__ import annotations

import math

import numpy as np

from .graph import Array, Shape


def flat_offsets(shape: Shape) -> Array:
    return np.arange(math.prod(shape), dtype=np.int32).reshape(shape)


def compressed(array: Array) -> Array:
    """With a length of 1 along each axis that it is the same along."""
    for axis in range(array.ndim):
        first = array.take([0], axis)
        if (array == first).all():
            array = first
    return array


class Addresses:
    """An offset for each index: `start`, a stride for each axis, and a table of what is left."""

    def __init__(self, offsets: Array, within: Array | None = None) -> None:
        """If the offsets are a view of `within`, which counts up from 0, they need not be read."""
        self.shape: Shape = offsets.shape
        self.start, self.strides = int(offsets[(0,) * offsets.ndim]), [0] * offsets.ndim
        self.table: Array | None = None
        if within is not None and np.may_share_memory(offsets, within):
            self.strides = [stride // offsets.itemsize * (length > 1)
                            for stride, length in zip(offsets.strides, self.shape)]
            return
        rest = np.asarray(offsets - self.start)
        for axis, length in enumerate(self.shape):
            steps = np.diff(rest, axis=axis)
            if length == 1 or (steps == steps.flat[0]).all():
                self.strides[axis] = int(steps.flat[0]) if length > 1 else 0
                rest = rest.take([0], axis)
        self.table = rest if rest.any() else None

    @staticmethod
    def dense(shape: Shape) -> Addresses:
        offsets = flat_offsets(shape)
        return Addresses(offsets, offsets)

    @property
    def is_dense(self) -> bool:
        """Whether they count up from 0."""
        return self.start == 0 and self.table is None and self.strides == [
            math.prod(self.shape[axis + 1:]) * (size > 1) for axis, size in enumerate(self.shape)]

    def distance_along(self, axis: int) -> float:
        """Between neighbours, on average."""
        spread = 0 if self.table is None else int(np.ptp(self.table, axis).max())
        return abs(self.strides[axis]) + spread / max(self.shape[axis] - 1, 1)

    def pick(self, whole: Array) -> Array:
        """The elements at these offsets, as a view where strides can give them."""
        flat = np.ascontiguousarray(whole).reshape(-1)
        if self.table is not None:
            return np.asarray(flat[self.offsets()])
        return np.lib.stride_tricks.as_strided(
            flat[self.start:], self.shape, [stride * flat.itemsize for stride in self.strides],
            writeable=False)

    def offsets(self) -> Array:
        total = np.full((1,) * len(self.shape), self.start, np.int32)
        for stride, index in zip(self.strides, np.indices(self.shape, np.int32, sparse=True)):
            total = total + stride * index if stride else total
        return np.broadcast_to(total if self.table is None else total + self.table, self.shape)

    def varies_along(self, axis: int) -> bool:
        return self.strides[axis] != 0 or (self.table is not None and self.table.shape[axis] > 1)

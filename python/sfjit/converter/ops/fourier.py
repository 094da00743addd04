"""An FFT is a node for each of its stages, so that each gets the format that it needs."""
from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._modules import kernels
from ..graph import Array, History, Node, Tiled
from .arithmetic import Values
from .shapes import in_rows
from .weights import NARROW_OPERAND

if TYPE_CHECKING:
    from ..fixed import Fixed
    from ..limits import Limits
    from ..step import Step

SIZES = [16 << k for k in range(9)]


class Stage(Tiled):
    """Each of its results is a sum of `terms` elements of a row, with weights of magnitude 1."""

    is_complex = holds_rows = True
    precisions = 3

    def __init__(self, operand: Node, bins: int, terms: int, is_real: bool = False) -> None:
        super().__init__((*operand.shape[:-1], bins), operand)
        self.terms, self.is_real = terms, is_real
        self.products = self.size * terms * (2 if is_real else 4)

    def unit(self, operand: int, precision: int) -> int:
        if precision == 2 or operand > NARROW_OPERAND:
            return min(2**30, 2**61 // (2 * self.terms * operand))
        return 32767 if precision else int(kernels.fft_unit(self.terms, self.is_real))

    def energies(self, value: Array) -> Array:
        """Of the terms of each result."""
        raise NotImplementedError

    def tiles(self, x: Any, start: Any, unit: int) -> Any:
        raise NotImplementedError

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        return self.energies(values[0]) / (12 * self.unit(NARROW_OPERAND, precision)**2)

    def lower(self, step: Step) -> list[Fixed]:
        source, row = step.source(self.operands[0]), step.programs(self.shape[:-1])
        stored, (start, _) = source.stored, step.locate(source.addresses, (*row, 0))
        unit = self.unit(stored.bound, step.precision(self))
        index, *parts = self.tiles(step.pointer(stored.slot), start * stored.parts, unit)
        step.tile_in_row(row, index, [])

        gain = math.ceil(self.terms * (unit if self.is_real else 1.32 * unit + 1))
        value = source.as_fixed(step, None, (*row, 0))
        return [replace(value, ints=each, scale=value.scale / unit, bound=value.bound * gain)
                for each in parts]


class Butterflies(Stage):
    """As the library's `fft_stage`. The operand may be shorter than the transform. If it is real,
    `in_pairs` takes each two of its elements as one complex value."""

    def __init__(self, operand: Node, points: int, done: int, radix: int, inverse: bool,
                 in_pairs: bool) -> None:
        self.done, self.radix, self.inverse, self.in_pairs = done, radix, inverse, in_pairs
        self.length = points * (1 + in_pairs)  # of the operand, with its zeros
        super().__init__(operand, points, -(-operand.shape[-1] * radix // self.length),
                         not (operand.is_complex or in_pairs))

    def twiddles(self) -> Array:
        turns = np.arange(self.radix)[:, None, None] * np.arange(self.done) / self.done / self.radix
        return np.asarray(np.exp((2j if self.inverse else -2j) * np.pi * turns))

    def mixed(self, value: Array, inverse: bool) -> Array:
        return np.fft.ifft(value, None, -3, "forward") if inverse else np.fft.fft(value, None, -3)

    def by_term(self, value: Array) -> Array:
        whole = np.zeros((*value.shape[:-1], self.length), float if self.in_pairs else complex)
        whole[..., :value.shape[-1]] = value
        return whole.view(complex).reshape(*value.shape[:-1], self.radix, -1, self.done)

    def forward(self, values: Values, history: History) -> Array:
        bins = self.mixed(self.by_term(values[0]) * self.twiddles(), self.inverse)
        return bins.swapaxes(-3, -2).reshape(self.shape)

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        bins = gradient.reshape(*self.shape[:-1], -1, self.radix, self.done).swapaxes(-3, -2)
        terms = self.mixed(bins, not self.inverse) * self.twiddles().conj()
        whole = np.ascontiguousarray(terms).reshape(self.shape)
        return [(whole.view(float) if self.in_pairs else whole)[..., :values[0].shape[-1]]]

    def energies(self, value: Array) -> Array:
        each = (np.abs(self.by_term(value))**2).sum(-3)[..., None, :]
        return np.repeat(each, self.radix, -2).reshape(self.shape)

    def tiles(self, x: Any, start: Any, unit: int) -> Any:
        operand = self.operands[0]
        count = operand.shape[-1] * (1 + operand.is_complex)
        return kernels.fft_stage(x, start, self.shape[-1], self.done, self.radix, unit,
                                 self.inverse, self.is_real, count)


class Unpack(Stage):
    """As the library's `fft_unpack`."""

    def __init__(self, operand: Node) -> None:
        self.half = operand.shape[-1]
        super().__init__(operand, self.half + 1, 2)
        bins = np.arange(self.half + 1)
        self.own, self.mirrored = bins % self.half, -bins % self.half
        self.weights = (1 - 1j * np.exp(-1j * np.pi * bins / self.half)) / 2

    def forward(self, values: Values, history: History) -> Array:
        return np.asarray(self.weights * values[0][..., self.own]
                          + (1 - self.weights) * values[0][..., self.mirrored].conj())

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        total = gradient * self.weights.conj() + (gradient.conj() * (1 - self.weights))[..., ::-1]
        total[..., 0] += total[..., -1]
        return [total[..., :-1]]

    def energies(self, value: Array) -> Array:
        return np.asarray(np.abs(value[..., self.own])**2 + np.abs(value[..., self.mirrored])**2)

    def tiles(self, x: Any, start: Any, unit: int) -> Any:
        return kernels.fft_unpack(x, start, 2 * self.half, unit)


def transform(operand: Node, points: int, inverse: bool, in_pairs: bool = False) -> Node:
    """Along the last axis, and not divided by anything."""
    node, done = in_rows(operand), 1
    for radix in kernels.fft_radices(points):
        node = Butterflies(node, points, done, radix, inverse, in_pairs and done == 1)
        done *= radix
    return node


def real_transform(operand: Node, points: int) -> Node:
    return Unpack(transform(operand, points // 2, False, True))

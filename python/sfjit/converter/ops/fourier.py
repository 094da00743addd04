"""An FFT is a node for each of its stages, so that each gets the format that it needs."""
from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..._modules import kernels
from ..fixed import Fixed
from ..graph import Array, History, Node, Tiled
from .arithmetic import Values
from .shapes import in_rows
from .weights import NARROW_OPERAND

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

SIZES = [16 << k for k in range(9)]


class Stage(Tiled):
    """As the library's `fft_stage`. Its operand may be real, and shorter than the transform."""

    is_complex = holds_rows = True
    precisions = 3

    def __init__(self, operand: Node, points: int, done: int, radix: int, inverse: bool,
                 outputs: int) -> None:
        super().__init__((*operand.shape[:-1], outputs), operand)
        self.points, self.done, self.radix, self.inverse = points, done, radix, inverse
        self.is_real, self.inputs = not operand.is_complex, operand.shape[-1]
        self.terms = -(-self.inputs * radix // points)
        self.products = self.size * self.terms * (2 if self.is_real else 4)

    def twiddles(self) -> Array:
        turns = np.arange(self.radix)[:, None, None] * np.arange(self.done) / self.done / self.radix
        return np.asarray(np.exp((2j if self.inverse else -2j) * np.pi * turns))

    def butterflies(self, value: Array, inverse: bool) -> Array:
        return np.fft.ifft(value, axis=-3, norm="forward") if inverse else np.fft.fft(value, axis=-3)

    def padded(self, value: Array, shape: tuple[int, ...]) -> Array:
        whole = np.zeros((*value.shape[:-1], self.points), complex)
        whole[..., :value.shape[-1]] = value
        return whole.reshape(*value.shape[:-1], *shape)

    def forward(self, values: Values, history: History) -> Array:
        terms = self.padded(values[0], (self.radix, -1, self.done)) * self.twiddles()
        bins = self.butterflies(terms, self.inverse).swapaxes(-3, -2)
        return bins.reshape(*self.shape[:-1], -1)[..., :self.shape[-1]]

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        bins = self.padded(gradient, (-1, self.radix, self.done)).swapaxes(-3, -2)
        terms = self.butterflies(bins, not self.inverse) * self.twiddles().conj()
        return [terms.reshape(*self.shape[:-1], -1)[..., :self.inputs]]

    def unit(self, operand: int, precision: int) -> int:
        if precision == 2 or operand > NARROW_OPERAND:
            return min(2**30, 2**61 // (2 * self.terms * operand))
        return 32767 if precision else int(kernels.fft_unit(self.terms, self.is_real))

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        terms = np.abs(self.padded(values[0], (self.radix, -1, 1, self.done)))**2
        energies = np.repeat(terms.sum(-4), self.radix, -2).reshape(*self.shape[:-1], -1)
        return np.asarray(energies[..., :self.shape[-1]]
                          / (12 * self.unit(NARROW_OPERAND, precision)**2))

    def lower(self, step: Step) -> list[Fixed]:
        source, row = step.source(self.operands[0]), step.programs(self.shape[:-1])
        stored, (start, _) = source.stored, step.locate(source.addresses, (*row, 0))
        unit = self.unit(stored.bound, step.precision(self))
        index, *parts = kernels.fft_stage(
            step.pointer(stored.slot), start * stored.parts, self.points, self.done, self.radix,
            unit, self.inverse, self.is_real, self.inputs, self.shape[-1])
        step.tile_in_row(row, index, [index < self.shape[-1]] * (self.shape[-1] < self.points))

        gain = math.ceil(self.terms * (unit if self.is_real else 1.32 * unit + 1))
        value = source.as_fixed(step, None, (*row, 0))
        return [replace(value, ints=each, scale=value.scale / unit, bound=value.bound * gain)
                for each in parts]


def transform(operand: Node, points: int, inverse: bool, outputs: int) -> Node:
    """The first `outputs` bins along the last axis, not divided by anything."""
    node, done = in_rows(operand), 1
    for radix in kernels.fft_radices(points):
        node = Stage(node, points, done, radix, inverse,
                     outputs if done * radix == points else points)
        done *= radix
    return node

"""FIR filters and polyphase resamplers."""
from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..._modules import kernels
from ..fixed import Fixed
from ..graph import Array, History, Node, Tiled
from .arithmetic import Values
from .shapes import Delayed
from .weights import NARROW_OPERAND, units

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

OUTPUTS = 2048  # of a program


class Polyphase:
    """SciPy's upfirdn, for `up` and `down` that have no common factor."""

    def __init__(self, taps: Array, up: int, down: int) -> None:
        self.taps, self.up, self.down = taps, up, down
        self.keep = -(-taps.size // up)
        # Row r has the taps r, r + up and so on.
        self.rows = np.pad(taps, (0, self.keep * up - taps.size)).reshape(-1, up).T

    def apply(self, both: Array) -> Array:
        """`both` has `keep` old samples, and then a multiple of `down` new ones."""
        periods = (both.shape[-1] - self.keep) // self.down
        result = np.empty((*both.shape[:-1], periods, self.up), both.dtype)
        windows = np.lib.stride_tricks.sliding_window_view(both, self.keep, -1)
        for phase in range(self.up):
            newest, row = divmod(phase * self.down, self.up)
            result[..., phase] = np.einsum("...t,t", windows[..., newest + 1::self.down, :],
                                           self.rows[row, ::-1].copy())
        return result.reshape(*both.shape[:-1], periods * self.up)


class Resample(Tiled):
    precisions = 3

    def __init__(self, signal: Node, design: Polyphase) -> None:
        self.design, self.periods = design, signal.shape[-1] // design.down
        self.programs = -(-self.periods // max(1, OUTPUTS // design.up))
        self.each = -(-self.periods // self.programs)
        dead_periods = self.programs * self.each - self.periods
        both = Delayed(signal, design.keep, dead_periods * design.down)
        super().__init__((*signal.shape[:-1], self.periods * design.up), both)
        self.products = self.size * design.keep

    def forward(self, values: Values, history: History) -> Array:
        return self.design.apply(values[0])

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        design, total = self.design, np.zeros(values[0].shape)
        for phase in range(design.up):
            newest, row = divmod(phase * design.down, design.up)
            for age, tap in enumerate(design.rows[row]):
                reached = total[..., design.keep + newest - age::design.down]
                reached[..., :self.periods] += tap * gradient[..., phase::design.up]
        return [total]

    def unit(self, operand: int, precision: int) -> float:
        unit = float(units(np.abs(self.design.rows), operand, precision).min())
        return unit if math.isfinite(unit) else 1

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        design, unit = self.design, self.unit(NARROW_OPERAND, precision)
        errors = np.rint(design.taps * unit) / unit - design.taps
        return Polyphase(errors, design.up, design.down).apply(values[0])**2

    def lower(self, step: Step) -> Fixed:
        design, source = self.design, step.source(self.operands[0])
        *row, block = step.programs((*self.shape[:-1], self.programs))
        start, _ = step.locate(source.addresses,
                               (*row, design.keep + block * (self.each * design.down)))
        unit = self.unit(source.stored.bound, step.precision(self))
        index, total, is_output = kernels.resample_sum(
            step.pointer(source.stored.slot), start, step.table(np.rint(design.taps * unit)),
            design.taps.size, design.up, design.down, self.each)
        index = index + block * (self.each * design.up)
        is_ragged = self.programs * self.each > self.periods
        step.tile_in_row(row, index, [is_output, not is_ragged or index < self.shape[-1]])

        value = source.as_fixed(step, total, (*row, 0))
        gain = int(np.abs(np.rint(design.rows * unit)).sum(1).max())
        return replace(value, scale=value.scale / unit, bound=value.bound * gain)

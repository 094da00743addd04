"""Recursive filters, as second-order sections."""
from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _language as sf
from ..._control import fori_loop
from ..._dtypes import int64
from ..._modules import kernels
from ..fixed import Fixed, log2_up
from ..graph import Array, History, Node, Refusal, Tiled
from .arithmetic import Values
from .shapes import in_rows

if TYPE_CHECKING:
    from ..limits import Limits
    from ..step import Step

BLOCK = 128  # the samples that float64 takes as one matrix product
CHUNK = 1000  # those that a program takes
NEAREST_POLE = 1 - 4e-6  # any nearer to the unit circle rings for millions of samples
# By precision, the bits of a coefficient that the section's own resonance must leave.
COEFFICIENT_BITS = 17, 26
SIGNAL_BITS = 30, 40
SIGNAL_CREST = 6  # the bits by which a signal is usually below its worst case
SHORT_SHIFT, LONGEST_SHIFT = 30, 54  # at the first, a coefficient fits an instruction


@functools.lru_cache(maxsize=256)
def block_responses(a1: float, a2: float) -> tuple[Array, Array]:
    """What a block of 1 / A(z) gives for each of its inputs, and for the two outputs before it."""
    impulse = [0.0, 1.0]
    for _ in range(BLOCK):
        impulse.append(-a1 * impulse[-1] - a2 * impulse[-2])
    h, lags = np.array(impulse[1:]), np.arange(BLOCK) - np.arange(BLOCK)[:, None]
    return np.where(lags >= 0, h[lags], 0), np.array([-a2 * h[:-1], h[1:]])


def run_section(row: Array, x: Array, past: Array) -> Array:
    """`past` has its last two inputs and its last two outputs, oldest first, and is updated."""
    b0, b1, b2, _, a1, a2 = row
    length, (forced, free) = x.shape[-1], block_responses(a1, a2)
    both = np.concatenate([past[..., :2], x], -1)
    driven = np.zeros((*x.shape[:-1], -(-length // BLOCK) * BLOCK), x.dtype)
    driven[..., :length] = b0 * x + b1 * both[..., 1:-1] + b2 * both[..., :-2]
    blocks = (driven.reshape(-1, BLOCK) @ forced).reshape(*x.shape[:-1], -1, BLOCK)
    last = past[..., 2:]
    for at in range(blocks.shape[-2]):
        blocks[..., at, :] += last @ free
        last = blocks[..., at, -2:]
    y = np.concatenate([past[..., 2:], blocks.reshape(driven.shape)[..., :length]], -1)
    past[..., :2], past[..., 2:] = both[..., -2:], y[..., -2:]
    return np.asarray(y[..., 2:])


def run_sections(sos: Array, x: Array, past: Array | None = None) -> Array:
    for row, own in zip(sos, np.zeros((len(sos), *x.shape[:-1], 4), x.dtype) if past is None
                        else past):
        x = run_section(row, x, own)
    return x


def peak_gains(sos: Array, radius: float) -> list[float]:
    """The most that each section's output can be, for an input within +-1."""
    totals, past = np.zeros(len(sos)), np.zeros((len(sos), 4))
    length = math.ceil((16 + 2 * len(sos)) / (1 - radius)) + 2 * len(sos)
    for start in range(0, length, 1 << 16):
        x = np.zeros(min(length - start, 1 << 16))
        x[0] = start == 0
        for at, row in enumerate(sos):
            x = run_section(row, x, past[at])
            totals[at] += np.abs(x).sum()
    return [float(each) for each in totals]


@dataclass
class Section:
    """As the library's `sections` takes one, and the scale and the bound of its output."""

    row: list[int]
    wholes: list[int]
    shift: int
    scale: float
    bound: int


def at_shift(row: Array, shift: int, scale: float, bound: int, worst: float, bits: int) -> Section:
    """With the finest output, of up to so many bits, for which no sum can wrap."""
    b, a = row[:3], row[4:]
    # A scale that makes b0 a power of two spares its product, and in most designs that of b2 too.
    lead = scale * (abs(b[0]) or np.abs(b).max())
    own = math.ldexp(lead, log2_up(worst / lead) - bits)
    while True:
        reals, top = np.array([*(b * scale / own), *a]), math.ceil(worst / own)
        # Near z = 1 the coefficients are nearly whole, and the rest of them leaves room for bits.
        wholes, sizes = np.rint(reals) * (shift > SHORT_SHIFT), np.array([bound] * 3 + [top] * 2)
        if max(np.abs(reals - wholes) @ sizes * 2.0**shift, np.abs(wholes) @ sizes) < 2**62:
            return Section([round(math.ldexp(each, shift)) for each in reals - wholes],
                           [int(each) for each in wholes], shift, own, top)
        own *= 2


def rounded_section(row: Array, scale: float, bound: int, worst: float, precision: int) -> Section:
    """For an input of that scale and bound, and an output that is never beyond `worst`.

    The coefficients and the output share 62 bits. The section's resonance multiplies the error of
    the first, and about its fourth root that of the second.
    """
    poles = np.roots(row[3:])
    resonance = log2_up(1 / np.abs(np.polyval(row[3:], np.exp(1j * np.angle(poles)))).min())
    wanted = int(np.clip(resonance + COEFFICIENT_BITS[precision], SHORT_SHIFT, LONGEST_SHIFT))
    return max((at_shift(row, shift, scale, bound, worst, SIGNAL_BITS[precision])
                for shift in range(SHORT_SHIFT, wanted + 1)),
               key=lambda each: min(each.shift - resonance,
                                    each.bound.bit_length() - resonance / 4 - SIGNAL_CREST))


class Sections(Tiled):
    """Each row of `sos` has a0 = 1."""

    is_stateful = True
    precisions = 2

    def __init__(self, signal: Node, sos: Array) -> None:
        super().__init__(signal.shape, in_rows(signal))
        radii = [np.abs(np.roots(row[3:])).max() for row in sos]
        if (radius := max(radii)) > NEAREST_POLE:
            raise Refusal(f"the filter is {'unstable' if radius >= 1 else 'all but unstable'}: it "
                          f"has a pole of magnitude {radius:.8g}, and all must lie within "
                          f"{NEAREST_POLE}")
        self.sos, self.gains = sos, peak_gains(sos, radius)

    def run(self, x: Array, history: History) -> Array:
        past = history.setdefault(self, np.zeros((len(self.sos), *self.shape[:-1], 4)))
        return run_sections(self.sos, x, past)

    def forward(self, values: Values, history: History) -> Array:
        return self.run(values[0], history)

    def backward(self, gradient: Array, values: Values, result: Array, history: History) -> Values:
        return [self.run(gradient[..., ::-1], history)[..., ::-1]]

    def variance(self, precision: int, values: Values, result: Array, limits: Limits) -> Array:
        return np.asarray(np.mean(values[0]**2) * self.gains[-1]**2
                          * 4.0**-COEFFICIENT_BITS[precision] / 12)

    def cost(self, precision: int) -> float:
        return precision * self.size * len(self.sos)

    def takes_exponents(self) -> bool:
        return False

    def lower(self, step: Step) -> Fixed:
        source, length = step.source(self.operands[0]), self.shape[-1]
        scale, bound = source.stored.scale, max(source.stored.bound, 1)
        sections, worst = [], scale * bound * 1.02  # the rest is for the roundings
        for row, gain in zip(self.sos, self.gains):
            sections.append(rounded_section(row, scale, bound, worst * gain, step.precision(self)))
            scale, bound = sections[-1].scale, sections[-1].bound

        # A row's programs run in order, and each hands the state on to the next.
        chunks = -(-length // CHUNK)
        size = -(-length // chunks)
        *row, chunk = step.programs((*self.shape[:-1], chunks))
        start, _ = step.locate(source.addresses, (*row, chunk * size))
        kept = kernels.sections_state(len(sections))
        past = step.state(self, (*self.shape[:-1], kept))
        for axis, index in enumerate(row):
            past = past + index * (math.prod(self.shape[axis + 1:-1]) * kept)
        x, outputs = step.pointer(source.stored.slot), sf.shared(size, int64)

        def filter_sample(t: Any, state: Any) -> Any:
            outputs[t], state = kernels.sections(
                kernels.read(x, start + t), [each.row for each in sections], state,
                [each.shift for each in sections], [each.wholes for each in sections])
            return state

        count = size if size * chunks == length else sf.minimum(length - chunk * size, size)
        for at, each in enumerate(fori_loop(0, count, filter_sample,
                                            tuple(past[at] for at in range(kept)))):
            past[at] = each
        lanes = sf.arange(0, size)
        step.tile_in_row(row, chunk * size + lanes, [size * chunks == length or lanes < count])
        return Fixed(outputs[lanes], scale, bound)

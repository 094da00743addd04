"""The ways to keep a tensor in memory, with the error and the cost of each."""
from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .addresses import compressed, flat_offsets
from .calibration import magnitudes
from .fixed import log2_up
from .fusion import Fusion
from .graph import Array, Graph, Input, Node, Tiled
from .limits import SPARE, Limits
from .ops.shapes import Assembled, View
from .ops.sums import Reduction

# A scale is some power of two times that of the sum before it, and so this much too coarse.
LIKELY_WASTE = 1.5
LONGEST_ROW, SHORTEST_ROW = 4096, 8
CHANNEL_HEADROOM, FEWEST_IN_A_CHANNEL = 4, 64
LEAST_INPUT_HEADROOM = 1.5


@dataclass(frozen=True, eq=False)
class Format:
    """Ints of `bits` bits and a sign. They share one scale, but for a power of two in each row,
    which follows the data, or in each channel, which `shifts` fixes. With `low_bits` each is a
    pair of 16-bit ints: all but so many bits, and then those."""

    bits: int
    by_rows: bool = False
    shifts: Array | None = None
    low_bits: int = 0

    def __str__(self) -> str:
        return f"{self.bits + 1} bits" + (", exponent by row" if self.by_rows else
                                          "" if self.shifts is None else ", scale by channel")

    @property
    def is_uniform(self) -> bool:
        return not self.by_rows and self.shifts is None

    @property
    def spare(self) -> float:
        """How far beyond its limit it can reach, at little cost."""
        return 2**16 if self.by_rows else SPARE if self.bits >= 31 else 1

    def finest_scale(self, limits: Limits, node: Node) -> float:
        """That holds its limit. Those of two formats differ by a power of two."""
        return math.ldexp(limits.of(node, math.inf, self.spare) / 32767, 15 - self.bits)

    def exponent_offsets(self, shape: tuple[int, ...]) -> Array | None:
        """Which exponent each element has."""
        if self.shifts is not None:
            return np.broadcast_to(flat_offsets(self.shifts.shape), shape)
        return np.broadcast_to(flat_offsets((*shape[:-1], 1)), shape) if self.by_rows else None


NARROW, WIDE = Format(15), Format(31)
# A layer takes twice the time on it, where on 32 bits it takes seven times. The weights of the low
# parts lose as many bits as those have, so more would gain nothing.
PAIRED = Format(21, low_bits=6)
# For a power spectrum, which spans twice the decibels of its bins. They leave weights 14 bits.
VAST, VAST_BY_ROWS = Format(43), Format(43, True)


def input_scale(node: Input, form: Format, limits: Limits) -> float:
    """Samples that came from ints, as sound and pixels do, stay exact where there is room."""
    if node in limits.ranges:
        return math.ldexp(limits.ranges[node], -form.bits)
    seen = limits.statistics[node]
    limit = limits.of(node, math.inf)
    for wanted in (limit, seen.peak * LEAST_INPUT_HEADROOM or limit):
        if (power := 2.0**(log2_up(wanted) - form.bits)) <= seen.grain:
            return power
    return math.ldexp(limit, -form.bits)


def variance(node: Node, form: Format, value: Array, limits: Limits) -> Array | float:
    """Of the error in each element, or in each part of a complex one."""
    if isinstance(node, Input):
        step: Array | float = input_scale(node, form, limits)
        if limits.statistics[node].grain % step == 0:
            return 0
    elif form.by_rows:
        step = magnitudes(value).max(-1, keepdims=True) * (LIKELY_WASTE / 2**form.bits)
    else:
        waste = 1 if node.fills_its_bits else LIKELY_WASTE
        step = limits.of(node, spare=form.spare) * waste / 2**form.bits
        step = step if form.shifts is None else np.ldexp(step, -form.shifts)
    if form.bits == VAST.bits:
        return np.asarray(step**2 / 12 + magnitudes(value)**2 * 4.0**-14)
    # What is below half a step loses no more than itself.
    return np.asarray(np.minimum(step**2 / 12, magnitudes(value)**2))


def channel_shifts(node: Node, limits: Limits) -> Array | None:
    """Along the axis that gains most, of those on which both halves of the samples agree."""
    seen, best = limits.statistics[node], None
    for axis, halves in seen.channel_peaks.items():
        peaks = halves.max(0)
        if seen.count < FEWEST_IN_A_CHANNEL * peaks.size or (2 * halves.min(0) <= peaks).any():
            continue
        shifts = np.clip(np.log2(seen.peak / peaks / CHANNEL_HEADROOM), 0, 15).astype(int)
        if shifts.any() and (best is None or shifts.mean() > best.mean()):
            best = shifts.reshape(-1, *[1] * (len(node.shape) - axis - 1))
    return best


def readers(graph: Graph, node: Node) -> list[tuple[Tiled, Node]]:
    """The sums over a stored node, each with the operand that it sees it as."""
    operands = [node, *(each for each in graph.users[node] if isinstance(each, View))]
    return [(user, operand) for operand in operands for user in graph.users[operand]
            if isinstance(user, Tiled)]


def can_be_summed(graph: Graph, node: Node, form: Format) -> bool:
    """Whether the terms of each sum over it would have one exponent."""
    offsets = form.exponent_offsets(node.shape)
    assert offsets is not None
    for reader, operand in readers(graph, node):
        seen = operand.addresses.pick(offsets) if isinstance(operand, View) else offsets
        is_uniform = math.prod(compressed(seen).shape[-reader.summed_axes:]) == 1
        if not (reader.takes_exponents() if is_uniform else
                reader.takes_any_scales() and not form.by_rows):
            return False
    return True


def candidates(graph: Graph, fusion: Fusion, limits: Limits) -> dict[Node, dict[Format, float]]:
    """For each tensor that has a format of its own, roughly the cycles that each would add."""
    costs = {node: float(node.size * (1 + node.is_complex)) for node in fusion.groups}
    sums = {node: [reader for reader, _ in readers(graph, node)] for node in costs}
    unpaired = {*graph.inputs, *graph.outputs.values()}
    for node, twin in fusion.twins.items():
        sums[twin] += sums[node]
        unpaired |= {twin} if node.is_stateful else set()
    plain = {*graph.inputs, *graph.outputs.values(), *fusion.twins.values()}

    found = {}
    for node, size in costs.items():
        if node in fusion.twins:
            continue
        products = sum(reader.products for reader in sums[node])
        wide = size / 4 + products / 6
        found[node] = {NARROW: 0.0} if node.is_bool else {NARROW: 0.0, WIDE: wide}
        if sums[node] and all(each.takes_pairs() for each in sums[node]) and not (
                node in unpaired or node.is_bool or node.is_stateful):
            found[node][PAIRED] = size / 4 + products / 50
        if node in plain or node.is_bool or isinstance(node, Assembled):
            continue
        opener, others = fusion.groups[node][0].opener, {}
        is_row = node.shape and SHORTEST_ROW <= node.shape[-1] <= LONGEST_ROW
        may_be_vast = all(isinstance(each, Reduction) and each.depth <= LONGEST_ROW
                          for each in sums[node])
        if may_be_vast and sums[node]:
            found[node][VAST] = 2 * wide + size / 2
        if is_row and (not opener or opener.holds_rows):
            others = {Format(15, True): size / 8, Format(31, True): wide + size / 2}
            if may_be_vast:
                others[VAST_BY_ROWS] = 2 * wide + size
        if not limits.aims_at_proof and (shifts := channel_shifts(node, limits)) is not None:
            others[Format(15, shifts=shifts)] = size / 6
        found[node] |= {form: cost for form, cost in others.items()
                        if can_be_summed(graph, node, form)}
    return found

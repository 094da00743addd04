"""What the samples show of each tensor."""
from __future__ import annotations

import math
from collections.abc import Callable, Container

import numpy as np

from .graph import Array, Constant, Graph, Input, Node
from .ops.shapes import View
from .samples import Samples

MOST_CHANNELS = 4096


def magnitudes(value: Array) -> Array:
    """Of a complex value, that of its larger part."""
    if value.dtype.kind != "c":
        return np.asarray(np.abs(value))
    return np.asarray(np.maximum(np.abs(value.real), np.abs(value.imag)))


def energy(value: Array) -> float:
    return float(np.vdot(value, value).real)


class Statistics:
    def __init__(self, node: Node, has_channels: bool) -> None:
        self.low, self.high, self.count, self.energy = math.inf, -math.inf, 0, 0.0
        self.grain = math.inf  # of an input: the greatest power of two that divides every sample
        self._is_input = isinstance(node, Input)
        # By axis: each channel's peak, in the first half of the samples and in the second.
        self.channel_peaks = {axis: np.zeros((2, length)) for axis, length in enumerate(node.shape)
                              if has_channels and 1 < length <= MOST_CHANNELS}

    @property
    def peak(self) -> float:
        return max(-self.low, self.high)

    def add(self, value: Array, half: int) -> bool:
        """Whether the value is finite."""
        reals = np.ascontiguousarray(value).view(float)
        low, high = float(reals.min()), float(reals.max())
        if not math.isfinite(high - low):
            return False
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.count += value.size
        self.energy += energy(reals)
        if self._is_input:
            mantissas, exponents = np.frexp(reals[reals != 0])
            ints = np.ldexp(mantissas, 53).astype(np.int64)
            self.grain = float(np.ldexp(ints & -ints, exponents - 53).min(initial=self.grain))
        sizes = magnitudes(value) if self.channel_peaks else value
        for axis, peaks in self.channel_peaks.items():
            others = tuple(each for each in range(value.ndim) if each != axis)
            np.maximum(peaks[half], sizes.max(others), out=peaks[half])
        return True


def calibrate(graph: Graph, samples: Samples, stored: Container[Node],
              progress: Callable[[float], None]) -> dict[Node, Statistics]:
    statistics = {node: Statistics(node, node in stored) for node in graph.nodes}
    for number, values in enumerate(graph.runs(samples)):
        for node, value in values.items():
            node.observe([values[each] for each in node.operands])
            if isinstance(node, View) and node.size > node.operands[0].size:
                statistics[node] = statistics[node.operands[0]]  # its elements again, as in windows
            elif isinstance(node, Constant):
                if number == 0:
                    statistics[node].add(np.nan_to_num(value, posinf=0, neginf=0), 0)
            elif not statistics[node].add(value, 2 * number // len(samples)):
                bad = "NaN" if np.isnan(value).any() else "infinity"
                node.op.fail(f"{node.op.name} gives {bad} on the sample at index {number}, and no "
                             "format holds that. Keep its operand in range, as in "
                             "np.log(x + 1e-6) or np.maximum(x, 0)")
        progress((number + 1) / len(samples))
    for node, seen in statistics.items():
        if not (seen.peak == 0 or 1e-100 < seen.peak < 1e100):
            node.op.fail(f"{node.op.name} peaks at {seen.peak:g}, and a tensor's peak must lie "
                         "between 1e-100 and 1e100")
    return statistics

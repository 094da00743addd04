"""How large each tensor may grow before it saturates."""
from __future__ import annotations

import math

from .calibration import Statistics
from .graph import Constant, Graph, Input, Node
from .ops.shapes import Assembled, Copy, View

HEADROOM = 2  # over the samples' peak, for an input and for what is linear in it
MOST_HEADROOM = 16
CANCELLED = 2**-10  # where terms cancel, their roundings may still leave this much of them
OVERSHOOT = 1 + 2**-8  # of a ceiling, for roundings
SPARE = 4  # on top of that, for a tensor of 32 bits
# With known ranges, a tensor takes its worst case, unless that is more than this over its limit.
PROOF_REACH = 256


def tidy(limit: float) -> float:
    """Rounded up to a few bits, so that the last digits of a sum cannot change a pipeline."""
    mantissa, exponent = math.frexp(limit)
    return math.ldexp(math.ceil(mantissa * 64 - 1e-6) / 64, exponent)


def drifts(graph: Graph) -> dict[Node, float]:
    """What moves a value has room for its drift too, also once that has come round again."""
    found = {node: node.drift for node in graph.nodes}
    for node in graph.nodes * 2:
        sources = ([node.fed_by] if node.fed_by else node.pieces if isinstance(node, Assembled) else
                   node.operands if isinstance(node, View | Copy) else [])
        found[node] = max([node.drift, *(found[each] for each in sources)])
    return found


class Limits:
    """`ranges` has the greatest magnitude of each input for which the user gave a range."""

    def __init__(self, graph: Graph, statistics: dict[Node, Statistics],
                 ranges: dict[Input, float]) -> None:
        self.statistics, self.ranges = statistics, ranges
        self.aims_at_proof = len(ranges) == len(graph.inputs)
        self.worst: dict[Node, float] = {}  # as the last lowering found it
        self._expected: dict[Node, float] = {}

        stretch = max([ranges[node] / statistics[node].peak for node in ranges
                       if statistics[node].peak > 0], default=1)
        degrees: dict[Node, float] = {}
        for node in graph.nodes:
            seen = statistics[node]
            degrees[node] = 1 if isinstance(node, Input) else min(
                node.degree([degrees[each] for each in node.operands]), 8)
            degree = max(degrees[node], 1)
            # Where a few values make up the energy, their peak says little about the next ones.
            headroom = min(HEADROOM**degree, MOST_HEADROOM) * (
                1 + 3 * seen.peak**2 / (seen.energy or 1))
            if isinstance(node, Constant):
                headroom = 1
            elif not isinstance(node, Input):
                headroom *= max(stretch, 1)**degrees[node]
            terms = node.term_size([statistics[each].peak for each in node.operands])
            # What the samples left at zero may grow as large as its operands.
            self._expected[node] = tidy(max(seen.peak * headroom, terms * CANCELLED)) or max(
                [self._expected[each] for each in node.operands],
                default=0 if isinstance(node, Constant) else 1)
            if 0 < node.ceiling < math.inf:
                self._expected[node], degrees[node] = node.ceiling * OVERSHOOT, 0
        for node, drift in drifts(graph).items():
            self._expected[node] = max(self._expected[node], drift)
        self._expected |= {node: self._expected[node.fed_by] for node in graph.nodes if node.fed_by}
        for given, magnitude in ranges.items():
            self._expected[given] = magnitude

    def of(self, node: Node, worst: float | None = None, spare: float = 1) -> float:
        """`worst` is the most that any input can make it."""
        worst = self.worst.get(node, math.inf) if worst is None else worst
        limit = self._expected[node] * spare
        reach = max(limit, self._expected[node] * PROOF_REACH * self.aims_at_proof)
        return worst if 0 < worst <= reach else limit

    def holds_worst(self, node: Node) -> bool:
        return self.of(node) >= self.worst[node]

    def around(self, node: Node) -> float:
        """The greatest of its own and its variable operands', for a sum and the like."""
        return max(self.of(each) for each in (node, *node.operands)
                   if not (isinstance(each, Constant) or each.is_bool and each is node))

"""Spends an error budget on the formats and the precisions that cost the least.

One backward pass gives each element's gradient along a random direction of the outputs. Its square
is, on average, the noise that a unit of error there adds to them. So every choice is weighed at
once, in time that grows only with the graph.
"""
from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import formats
from .formats import NARROW, VAST, VAST_BY_ROWS, Format
from .fusion import Fusion
from .graph import Array, Constant, Elementwise, Graph, History, Node, Tiled, summed_to
from .limits import Limits
from .samples import Samples

# The backward pass takes enough calls for this many elements, within these bounds.
ENOUGH_ELEMENTS, FEWEST_CALLS, MOST_CALLS = 1 << 16, 32, 256
MOST_DIRECTIONS, AFFORDABLE = 4, 1 << 31  # for each call; and products in all


@dataclass
class Plan:
    """A tensor that it leaves out has 16 bits, and the fastest arithmetic."""

    formats: dict[Node, Format]
    precisions: dict[Node, int]
    noise: float = 0  # as foreseen, over the outputs' energy

    @property
    def snr_db(self) -> float:
        return -10 * math.log10(self.noise) if self.noise else math.inf

    def is_like(self, other: Plan) -> bool:
        return (self.formats, self.precisions) == (other.formats, other.precisions)


class Choice:
    """Among one node's formats, or among its precisions. The first option is the cheapest."""

    def __init__(self, node: Node, costs: dict[Any, float]) -> None:
        self.node, self.options, self.costs = node, list(costs), np.array(list(costs.values()))
        self.noises = np.zeros(len(costs))

    def at_price(self, price: float) -> int:
        """`price` is the cycles that a unit of noise is worth."""
        return int(np.argmin(self.costs + price * self.noises))


class Budget:
    def __init__(self, graph: Graph, fusion: Fusion, limits: Limits, samples: Samples,
                 progress: Callable[[float], None]) -> None:
        self._graph, self._limits = graph, limits
        self._choices: dict[Node, list[Choice]] = {node: [] for node in graph.nodes}
        for node, costs in formats.candidates(graph, fusion, limits).items():
            self._choices[node].append(Choice(node, costs))
        for node in graph.nodes:
            if node.precisions > 1:
                self._choices[node].append(Choice(node, {
                    precision: node.cost(precision) for precision in range(node.precisions)}))
        self._all = [choice for each in self._choices.values() for choice in each]

        wanted = ENOUGH_ELEMENTS // min(node.size for node in graph.outputs.values())
        count = min(max(wanted, FEWEST_CALLS), MOST_CALLS, len(samples))
        # With few calls and few outputs, one direction for each would leave too much to chance.
        work = count * sum(node.products for node in graph.nodes if isinstance(node, Tiled))
        directions = max(min(wanted // count, AFFORDABLE // (work + 1), MOST_DIRECTIONS), 1)
        weighed = set(np.linspace(0, len(samples) - 1, count).round().astype(int).tolist())
        random = np.random.default_rng(0)
        backward_history: History = {}
        # A later call's gradient, or a later trip's, is not known yet. The last one's is as good,
        # on average.
        self._fed_back = {node.fed_by: np.zeros(node.shape) for node in graph.nodes if node.fed_by}
        for number, values in enumerate(graph.runs(samples)):
            for _ in range(directions * (number in weighed)):
                with np.errstate(all="ignore"):
                    self._weigh(values, self._direction(random, len(samples) / count / directions),
                                backward_history)
            progress((number + 1) / len(samples))

    def _direction(self, random: np.random.Generator, share: float) -> dict[Node, Array]:
        gradients = dict(self._fed_back)
        for node in self._graph.outputs.values():
            signs = random.integers(0, 2, (2, *node.shape)) * 2.0 - 1
            weight = np.sqrt(share / (self._limits.statistics[node].energy or 1))
            gradients[node] = (signs[0] + 1j * signs[1] if node.is_complex else signs[0]) * weight
        return gradients

    def _weigh(self, values: dict[Node, Array], gradients: dict[Node, Array],
               history: History) -> None:
        for node in reversed(self._graph.nodes):
            if node not in gradients:
                continue
            gradient, result = gradients.pop(node), values[node]
            operands = [values[each] for each in node.operands]
            if node.fed_by:
                self._fed_back[node.fed_by] = gradient
            weights = np.abs(gradient if self._choices[node] else 0)**2
            for choice in self._choices[node]:
                for at, option in enumerate(choice.options):
                    variance = (formats.variance(node, option, result, self._limits)
                                if isinstance(option, Format)
                                else node.variance(option, operands, result, self._limits))
                    choice.noises[at] += min(np.nansum(weights * variance), 1e9)
            if not operands:
                continue
            for operand, own in zip(node.operands,
                                    node.backward(gradient, operands, result, history)):
                if isinstance(operand, Constant):
                    continue
                own = np.asarray(own)
                own = summed_to(operand.shape, own if operand.is_complex else own.real,
                                node.shape if isinstance(node, Elementwise) else operand.shape)
                own = np.where(np.isfinite(own), own, 0)
                gradients[operand] = gradients.get(operand, 0) + own

    def plan(self, noise: float) -> Plan:
        """The cheapest that is foreseen to add no more, or else the most precise."""
        choices = self._all

        def total(picks: list[int]) -> float:
            return float(sum(choice.noises[at] for choice, at in zip(choices, picks)))

        low, high = -20.0, 200.0  # the logarithm of the price
        while high - low > 0.05:
            price = 2**((low + high) / 2)
            fits = total([choice.at_price(price) for choice in choices]) <= noise
            low, high = (low, (low + high) / 2) if fits else ((low + high) / 2, high)
        picks = [choice.at_price(2**high) for choice in choices]

        # The last step up may have been a large one, which leaves room for others to come down.
        room = noise - total(picks)
        for at in sorted(range(len(choices)), key=lambda at: -float(choices[at].costs[picks[at]])):
            choice, was = choices[at], choices[at].noises[picks[at]]
            affordable = choice.noises - was <= max(room, 0)
            picks[at] = int(np.argmin(np.where(affordable, choice.costs, np.inf)))
            room -= choice.noises[picks[at]] - was
        return self._plan_of(picks)

    def most_precise(self) -> Plan:
        """Also where no gradient leads, as to the operands of a comparison."""
        return self._plan_of([
            min(range(len(choice.options)), key=lambda at: (
                choice.noises[at], choice.options[at] in (VAST, VAST_BY_ROWS), -choice.costs[at]))
            for choice in self._all])

    def _plan_of(self, picks: list[int]) -> Plan:
        plan = Plan({}, {})
        for choice, at in zip(self._all, picks):
            plan.noise += choice.noises[at]
            if isinstance(option := choice.options[at], Format) and option is not NARROW:
                plan.formats[choice.node] = option
            elif at > 0:
                plan.precisions[choice.node] = option
        return plan

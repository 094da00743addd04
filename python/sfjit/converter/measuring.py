"""Each op's error and events, from a run that leaves every value to be looked at."""
from __future__ import annotations

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._buffers import Buffer, alloc
from .._ports import Port
from .._settings import errstate
from .budget import Plan
from .calibration import energy
from .fusion import Fusion
from .graph import Array, Graph, History, Node, Op
from .limits import Limits
from .lowering import Launch, Lowering
from .memory import Slot
from .progress import Progress
from .samples import Samples


def decibels(signal: float, noise: float) -> float:
    if noise == 0:
        return math.inf
    return 10 * (math.log10(signal) - math.log10(noise)) if signal > 0 else -math.inf


@dataclass
class Measurement:
    lowering: Lowering
    snrs: dict[Node, float]
    saturations: collections.Counter[Op]
    events: collections.Counter[Op]  # of every kind


def run_launch(launch: Launch, buffers: dict[Slot, Buffer], nodes: dict[str, Node],
               measurement: Measurement) -> None:
    before = [buffers[slot].copy() if slot.role == "state" else buffers[slot]
              for slot in launch.slots]
    launcher = launch.kernel[launch.grid]
    if not any(launcher(*(buffers[slot] for slot in launch.slots)).status[:3]):
        return
    for line in launcher.events(*before).lines:
        for kind, occurrence in line.events.items():
            op = nodes[line.label.rpartition("/")[2]].op
            measurement.events[op] += occurrence.count * (kind != "underflow")
            measurement.saturations[op] += occurrence.count * (kind == "saturated")


def measure(graph: Graph, fusion: Fusion, limits: Limits, plan: Plan, ports: Sequence[Port],
            samples: Samples, progress: Progress) -> Measurement:
    """From a reset."""
    lowering = Lowering(graph, fusion, limits, plan, progress.stage("tracing"), probes=True)
    measurement = Measurement(lowering, {}, collections.Counter(), collections.Counter())
    inputs = {node: lowering.stored[node] for node in graph.inputs}
    buffers = lowering.allocate({each.slot: alloc(each.slot.shape, each.slot.dtype)
                                 for each in inputs.values()})
    seen = {**(lowering.probes or {}), **lowering.stored}
    nodes = {str(node.number): node for node in graph.nodes}
    show = progress.stage("measuring")
    energies, history = {node: np.zeros(2) for node in graph.nodes}, History()

    for number, call in enumerate(samples):
        exact = graph.run(call, history)
        with errstate(all="ignore"):
            for (node, stored), port, given in zip(inputs.items(), ports, call):
                buffers[stored.slot] = port.quantize(given)
                beyond = np.abs(np.ascontiguousarray(exact[node]).view(float)) > (
                    stored.scale * (stored.bound + 1) * (1 + 2**-23))
                measurement.saturations[node.op] += int(beyond.sum())
            for launch in lowering.launches:
                run_launch(launch, buffers, nodes, measurement)
        got: dict[Node, Array] = {}
        for node in graph.nodes:
            got[node] = (seen[node].reals(buffers) if node in seen else
                         node.forward([got[each] for each in node.operands], {}))
            with np.errstate(all="ignore"):
                energies[node] += energy(exact[node]), energy(got[node] - exact[node])
        show((number + 1) / len(samples))
    measurement.snrs = {node: decibels(*each) for node, each in energies.items()}
    return measurement

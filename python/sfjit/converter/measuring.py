"""Each op's error and events, from a run that leaves every value to be looked at."""
from __future__ import annotations

import collections
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._buffers import Buffer, alloc
from .._ports import Port
from .._settings import errstate
from .calibration import energy
from .graph import Array, Node, Op
from .launches import Launch, allocate
from .lowering import Lowering, Probe
from .memory import Slot, Stored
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
    before = launch.arguments({slot: buffers[slot].copy() if slot.role == "state" else buffers[slot]
                               for slot in launch.slots})
    launcher = launch.kernel[launch.grid]
    if not any(launcher(*launch.arguments(buffers)).status[:3]):
        return
    for line in launcher.events(*before).lines:
        for kind, occurrence in line.events.items():
            op = nodes[line.label.rpartition("/")[2]].op
            measurement.events[op] += occurrence.count * (kind != "underflow")
            measurement.saturations[op] += occurrence.count * (kind == "saturated")


def measure(lowering: Lowering, ports: Sequence[Port], samples: Samples,
            progress: Callable[[float], None]) -> Measurement:
    """From a reset. The lowering has probes, and the ports are its pipeline's inputs."""
    graph = lowering.graph
    measurement = Measurement(lowering, {}, collections.Counter(), collections.Counter())
    inputs = [lowering.stored[node] for node in graph.inputs]
    buffers = allocate(lowering.launches, lowering.stored.values(),
                       {each.slot: alloc(1) for each in inputs})
    seen: dict[Node, Probe | Stored] = dict([*(lowering.probes or {}).items(),
                                             *lowering.stored.items()])
    nodes = {str(node.number): node for node in graph.nodes}
    energies = {node: np.zeros(2) for node in graph.nodes}

    for number, (call, exact) in enumerate(zip(samples, graph.runs(samples))):
        with errstate(all="ignore"):
            for stored, port, given in zip(inputs, ports, call):
                buffers[stored.slot] = port.quantize(given)
                # Only what saturates is more than a step from its code.
                errors = np.ravel(stored.reals(buffers) - exact[stored.node]).view(float)
                measurement.saturations[stored.node.op] += int(
                    (np.abs(errors) > stored.scale * (1 + stored.bound * 2**-23)).sum())
            for launch in lowering.launches:
                run_launch(launch, buffers, nodes, measurement)
        got: dict[Node, Array] = {}
        with np.errstate(all="ignore"):
            for node in graph.nodes:
                got[node] = (seen[node].reals(buffers) if node in seen else
                             node.forward([got[each] for each in node.operands], {}))
                energies[node] += energy(exact[node]), energy(got[node] - exact[node])
        progress((number + 1) / len(samples))
    measurement.snrs = {node: decibels(*each) for node, each in energies.items()}
    return measurement

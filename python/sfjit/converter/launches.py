"""The kernels of a lowered design, and how they become a pipeline."""
from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .._buffers import Buffer, alloc, upload
from .._control import label
from .._kernels import Kernel, jit
from .._pipelines import Pipeline
from .._ports import Scale
from .._recording import NamedInOrder, record, state
from .graph import Graph, Node, Op, Shape
from .memory import Slot, Stored


@dataclass
class Launch:
    op: Op  # which its time goes to
    kernel: Kernel
    grid: Shape
    slots: list[Slot]
    trip: tuple[int, ...] = ()  # its last argument, if it is in a loop

    def arguments(self, buffers: dict[Slot, Buffer]) -> list[Any]:
        return [*(buffers[slot] for slot in self.slots), *self.trip]


def make_kernel(name: str, count: int, body: Callable[..., None]) -> Kernel:
    def function(*arguments: Any) -> None:
        body(*arguments)

    function.__name__ = name.partition(" ")[0].replace(".", "_")
    setattr(function, "__signature__", inspect.Signature([
        inspect.Parameter(f"p{at}", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        for at in range(count)]))
    return jit(function)


def allocate(launches: list[Launch], tensors: Iterable[Stored],
             inputs: dict[Slot, Buffer]) -> dict[Slot, Buffer]:
    buffers = dict(inputs)
    used = [slot for launch in launches for slot in launch.slots]
    for slot in [*used, *(each.slot for each in tensors)]:
        if slot in buffers:
            continue
        if slot.contents is not None:
            buffers[slot] = upload(slot.contents, dtype=slot.dtype)
        elif slot.role == "state":
            buffers[slot] = state(slot.shape, slot.dtype)
        else:
            buffers[slot] = alloc(slot.shape, slot.dtype)
    return buffers


def pipeline_of(graph: Graph, launches: list[Launch], stored: dict[Node, Stored]) -> Pipeline:
    slots = {node.name: stored[node].slot for node in graph.inputs}

    def function(**inputs: Buffer) -> Any:
        buffers = allocate(launches, stored.values(),
                           {slots[name]: each for name, each in inputs.items()})
        for launch in launches:
            with label(launch.op.label or f"line {launch.op.place.line}"):
                launch.kernel[launch.grid](*launch.arguments(buffers))
        outputs = {name: buffers[stored[node].slot] for name, node in graph.outputs.items()}
        return outputs if graph.form is dict else NamedInOrder(outputs, graph.form is None)

    function.__name__ = graph.name
    ports: dict[str, Node] = {node.name: node for node in graph.inputs}
    pipeline = record(function, **{name: alloc(slot.shape, slot.dtype)
                                   for name, slot in slots.items()})
    return pipeline.with_scales({name: Scale(stored[node].scale, node.is_complex)
                                 for name, node in (ports | graph.outputs).items()})

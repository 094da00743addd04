"""Runs a NumPy function on stand-ins, and keeps what it computes as a graph."""
from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..._places import File, Place, Sources, refuse_at_users_line, users_frame
from ..calibration import energy
from ..graph import Constant, Graph, Input, Node, Op, Refusal
from ..ops.shapes import Output
from ..samples import Samples
from . import elementwise, fourier, shapes, sums  # noqa: F401 (they fill the tables)
from .tensor import Tensor, adopt, node_of, this_trace

Design = Callable[..., Any]
AGREEMENT = 1e-6  # the share of an output's energy by which the graph may differ from the function


def place_of(function: Design) -> Place:
    """Its first line, or the line that converts it."""
    code = getattr(function, "__code__", None)
    if code is None or function.__module__.partition(".")[0] in ("numpy", "sfjit"):
        return Sources().place_of(users_frame())
    return Place(File.of_module(code.co_filename, function.__globals__), code.co_firstlineno, 0)


def input_names(function: Design, count: int) -> list[str]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # as for a ufunc
        return ["x"] if count == 1 else [f"x{at}" for at in range(count)]
    try:
        bound = signature.bind(*range(count))
    except TypeError as error:
        refuse_at_users_line(f"the function cannot take a sample's {count} array"
                             f"{'s' * (count != 1)}: {error}. A call of several is a tuple")
    return [name for key, given in bound.arguments.items() for name in
            ([f"{key}{at}" for at in range(len(given))] if isinstance(given, tuple) else [key])]


def named_results(result: Any) -> tuple[dict[str, Any], type | None]:
    if isinstance(result, Mapping):
        return {str(name): each for name, each in result.items()}, dict
    if isinstance(result, tuple | list):
        return {f"out{at}": each for at, each in enumerate(result)}, tuple
    return {"out": result}, None


def trace(function: Design, samples: Samples) -> Graph:
    if not callable(function):
        refuse_at_users_line(f"sf.convert takes a function, not {type(function).__name__}")
    place = place_of(function)
    inputs = [Input(*each) for each in zip(input_names(function, len(samples.shapes)),
                                           samples.shapes, samples.is_complex)]
    ops = [Op(f"input {node.name}", place, node) for node in inputs]
    for op in ops:
        adopt(op)

    outer = this_trace.ops, this_trace.sources
    this_trace.ops, this_trace.sources = ops, Sources(inspect.currentframe())
    try:
        results, form = named_results(function(*map(Tensor, inputs)))
    finally:
        this_trace.ops, this_trace.sources = outer

    outputs: dict[str, Node] = {}
    for name, result in results.items():
        try:
            outputs[name] = Output(node := node_of(result))
        except Refusal as refusal:
            place.builder().fail(f"the function's result: {refusal}")
        ops.append(Op(f"output {name}", node.op.place if hasattr(node, "op") else place,
                      outputs[name]))
        adopt(ops[-1])
    if all(isinstance(each.operands[0], Constant) for each in outputs.values()):
        place.builder().fail("the function returns nothing that depends on its inputs")

    for given in inputs:
        while given.name in outputs:
            given.name += "_"

    title = getattr(function, "__name__", "")
    return Graph(title if title.isidentifier() else "design", inputs, outputs, form, ops)


def check_against(function: Design, graph: Graph, samples: Samples) -> None:
    """A trace cannot see an array change under another name, nor state that Python keeps."""
    values = next(graph.runs(samples))
    with np.errstate(all="ignore"):
        results, _ = named_results(function(*(values[node].copy() for node in graph.inputs)))
    for name, node in graph.outputs.items():
        plain = np.asarray(results.get(name, np.nan))
        own = values[node].reshape(node.port_shape)
        if plain.shape != own.shape or not energy(plain - own) <= AGREEMENT * max(
                energy(own), 1e-12 * max(energy(values[each]) for each in graph.inputs)):
            node.op.fail("on plain arrays the function gives another result than its trace does. "
                         "It must not change an array through a view of it, draw random numbers, "
                         "or keep state of its own; sf.signal's functions keep theirs")

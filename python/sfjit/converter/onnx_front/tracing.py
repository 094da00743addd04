"""Runs a model's nodes on stand-ins, and keeps what they compute as a graph."""
from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import pathlib
import re
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any

import numpy as np

from ..._places import File, Place
from ..graph import Constant, Graph, Input, Node, Op, Refusal, Shape, Tiled, ancestors
from ..numpy_front import tracing  # noqa: F401 (it fills NumPy's tables)
from ..numpy_front.tensor import Function, Tensor, adopt, node_of, this_trace
from ..ops.feedback import Kept, Recalled
from ..ops.shapes import Output, View
from . import arithmetic, recurrent, reductions, resize, shapes, windows  # noqa: F401 (and ONNX's)
from .folding import fold
from .layout import base_of
from .model import Body, Call, Model
from .operators import MOVERS, OPERATORS, known, reserve

Scope = MutableMapping[str, Any]
MOST_IN_ALL, MOST_PRODUCTS = 1 << 28, 1 << 35
LONGEST_NAME, LONGEST_LABEL, MOST_NAMED = 300, 60, 5
OF_INTEGERS = re.compile("Quantize|Dequantize|QLinear|Integer|NBits|QGemm|QAttention")


def shown(name: str, longest: int = LONGEST_NAME) -> str:
    """As one line. An exporter's names differ most at their ends."""
    name = "".join(each if each.isprintable() else "?" for each in name[-longest:]).strip()
    return name or "?"


def lacking_calls(body: Body, in_branches: bool) -> Iterator[Call]:
    for call in needed(body, body.outputs):
        if call.operator not in OPERATORS and call.operator not in ("If", "function"):
            yield call
        if in_branches or call.operator != "If":
            for inner in call.bodies:
                yield from lacking_calls(inner, in_branches)


def check_operators(model: Model, body: Body) -> None:
    """One error lists all that sfjit lacks. A branch may never be taken, so it alone gives none."""
    if not any(lacking_calls(body, in_branches=False)):
        return
    lacking = collections.defaultdict(list)
    for call in lacking_calls(body, in_branches=True):
        lacking[shown(call.operator)].append(repr(shown(call.name)))
    listed = "".join(
        f"\n  {operator}, in {', '.join(names[:MOST_NAMED])}"
        + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
        for operator, names in lacking.items())
    if any(map(OF_INTEGERS.search, lacking)):
        raise model.error("the model is already quantized, and sfjit chooses its own formats. "
                          f"Convert the float model that it was made from. It has:{listed}")
    raise model.error(f"sfjit lacks {len(lacking)} of its ops; docs/onnx.md lists those that it "
                      f"has.{listed}")


def needed(body: Body, wanted: Sequence[str]) -> list[Call]:
    """The nodes that those values come from."""
    names, calls = set(wanted), []
    for call in reversed(body.calls):
        if names.intersection(call.outputs):
            calls.append(call)
            names.update(names_read(call))
    return calls[::-1]


def names_read(call: Call) -> Iterator[str]:
    yield from filter(None, call.inputs)
    for body in call.bodies:
        yield from body.outputs
        for inner in body.calls:
            yield from names_read(inner)


@functools.cache
def parameters_of(function: Function) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


class Tracer:
    """A place's line is the number of a node, and its text the node's name."""

    def __init__(self, model: Model) -> None:
        self.model, self.ops = model, list[Op]()
        self.file = File(model.path, [f"{shown(call.name)}\n" for call in model.calls])
        self.integers: set[Node] = set()  # inputs, and what only moves them
        self.elements = self.products = 0
        self.newest: Node | None = None  # of those that have been counted

    def spend(self, elements: int, products: int = 0) -> None:
        self.elements, self.products = self.elements + elements, self.products + products
        if self.elements > MOST_IN_ALL or self.products > MOST_PRODUCTS:
            raise Refusal(f"it takes the network over the limit of {MOST_IN_ALL:,} elements in all "
                          f"its tensors, or of {MOST_PRODUCTS:,} products in a call")

    def add(self, name: str, node: Node, call: Call | None = None) -> None:
        self.ops.append(Op(name, Place(self.file, call.number if call else 0, 0), node,
                           shown(call.name if call else name, LONGEST_LABEL)))
        adopt(self.ops[-1])

    def run(self, body: Body, scope: Scope, wanted: Sequence[str]) -> list[Any]:
        scope.update(body.constants)
        for call in needed(body, wanted):
            try:
                results = self.apply(call, scope)
            except (Refusal, ArithmeticError, AttributeError, LookupError, TypeError,
                    ValueError) as error:
                cause = str(error)
            else:
                scope.update(zip(call.outputs, results))
                continue
            Place(self.file, call.number, 0).builder().fail(
                f"{call.operator} {shown(call.name)!r}: {cause}")
        if missing := [name for name in wanted if name not in scope]:
            raise self.model.error(f"no node gives its output {missing[0]!r}")
        return [scope[name] for name in wanted]

    def apply(self, call: Call, scope: Scope) -> list[Any]:
        if missing := [name for name in call.inputs if name and name not in scope]:
            raise Refusal(f"no node before it gives its input {missing[0]!r}")
        values = [scope[name] if name else None for name in call.inputs]
        if call.operator == "function":
            body = call.attributes["body"]
            own = dict.fromkeys(body.inputs) | dict(zip(body.inputs, values))
            return self.run(body, own, body.outputs)
        if call.operator == "If":
            if set(call.attributes) != {"then_branch", "else_branch"}:
                raise Refusal(f"it takes two branches, and has {', '.join(call.attributes)}")
            holds = known(values[0], "condition").item()
            body = call.attributes["then_branch" if holds else "else_branch"]
            check_operators(self.model, body)
            return self.run(body, collections.ChainMap({}, scope), body.outputs)

        has_integers = any(isinstance(each, Tensor) and base_of(each) in self.integers
                           for each in values)
        if has_integers and call.operator not in {*MOVERS, "Cast", "CastLike"}:
            raise Refusal("it computes on an input of integers, and a network here computes with "
                          "reals. Cast the input to float first, or, if it never changes, give it "
                          "as a constant")
        given = self.operate(call, values)
        results = [self.settled(each, call) for each in (
            given if isinstance(given, tuple) else [given])[:len(call.outputs)]]
        if any(call.outputs[len(results):]):
            raise Refusal(f"sfjit gives only its first {len(results)} "
                          f"output{'s' * (len(results) > 1)}, and it has {len(call.outputs)}")
        if has_integers and call.operator not in MOVERS:
            return [self.settled(np.multiply(each, 1.0), call) for each in results]
        if has_integers:
            self.integers.update(base_of(each) for each in results if isinstance(each, Tensor))
        return results

    def operate(self, call: Call, values: list[Any]) -> Any:
        function = OPERATORS[call.operator]
        parameters = parameters_of(function)
        context = {name: value for name, value in (("opset", self.model.opset),
                                                   ("outputs", len(call.outputs)))
                   if name in parameters}
        # An input that is left out takes its default.
        defaults = [None if each.default is each.empty else each.default
                    for each in parameters.values() if each.kind is each.POSITIONAL_OR_KEYWORD]
        values = [default if value is None else value
                  for value, default in zip(values, defaults + [None] * len(values))]
        try:
            with np.errstate(all="ignore"):
                return function(*values, **call.attributes, **context)
        except TypeError as error:
            if unknown := re.search("unexpected keyword argument ('.*?')", str(error)):
                raise Refusal(f"sfjit does not know its attribute {unknown[1]}") from None
            raise Refusal(re.sub(r"^\S+\(\)", "it", str(error))) from None

    def settled(self, result: Any, call: Call) -> Any:
        """A constant becomes a plain array, and the nodes of any other become this op's."""
        if isinstance(result, Tensor) and isinstance(result.node, Constant):
            result = result.node.value.astype(result.dtype)
        if not isinstance(result, Tensor):
            reserve(np.shape(result))
            self.spend(result.size * (result.base is None) if isinstance(result, np.ndarray) else 0)
            return np.asarray(result)
        if not hasattr(result.node, "op"):
            new = ancestors([result.node], after=self.newest)
            self.newest = new[-1] if new else self.newest
            self.spend(sum(each.size for each in new if not isinstance(each, View)),
                       sum(each.products for each in new if isinstance(each, Tiled)))
            if self.ops and self.ops[-1].place.line == call.number:
                self.ops[-1].result = result.node
                adopt(self.ops[-1])
            else:
                self.add(call.operator, result.node, call)
        return result


@contextlib.contextmanager
def within_one_op() -> Iterator[None]:
    """NumPy's functions then make no ops of their own, and leave their errors to the caller."""
    this_trace.depth += 1
    try:
        yield
    finally:
        this_trace.depth -= 1


def trace(model: Model, inputs: dict[str, Shape], states: dict[str, tuple[str, Shape]]) -> Graph:
    """`states` has, for each input that is fed back, its output and its shape."""
    tracer, scope = Tracer(model), {}
    given = [Input(name, shape, False) for name, shape in inputs.items()]
    recalled = {name: Recalled(shape) for name, (_, shape) in states.items()}
    for name, node in [*zip(inputs, given), *recalled.items()]:
        tracer.add(f"{'input' if name in inputs else 'state'} {shown(name)}", node)
        scope[name] = Tensor(node)
        if model.inputs[name].dtype.kind in "iu":
            tracer.integers.add(node)

    names = list(dict.fromkeys(model.body.outputs))
    with within_one_op():
        results = dict(zip(names, tracer.run(model.body, scope, names)))
    outputs: dict[str, Node] = {}
    try:
        for name, (source, shape) in states.items():
            if results[source].shape != shape:
                raise Refusal(f"the state {name!r} has the shape {shape}, and the output "
                              f"{source!r} has {results[source].shape}")
            tracer.add(f"state {shown(source)}", Kept(node_of(results[source]), recalled[name]))
        for name in results:
            if all(name != source for source, _ in states.values()):
                port = name + "_" * (name in inputs)
                outputs[port] = Output(node_of(results[name]))
                tracer.add(f"output {shown(name)}", outputs[port])
        if all(isinstance(each.operands[0], Constant) for each in outputs.values()):
            raise Refusal("it has no output that depends on its inputs, beyond any state")
    except Refusal as refusal:
        raise model.error(str(refusal)) from None

    fold(outputs.values())
    title = re.sub(r"\W", "_", pathlib.Path(model.path).stem).strip("_")[:LONGEST_LABEL]
    return Graph(title if title.isidentifier() else "network", given, outputs,
                 tuple if len(outputs) > 1 else None, tracer.ops)

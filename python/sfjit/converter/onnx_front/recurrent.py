"""RNN, GRU and LSTM: one product for all the inputs, and then a loop over the steps."""
from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..graph import Array, Constant, Loop, Node, Refusal, ancestors
from ..numpy_front.tensor import Function, Tensor, node_of, traced
from ..ops.feedback import Advanced, Carried
from . import arithmetic
from .operators import choice, ints, known, operator

# From a step's share of the inputs and the carries, to the next carries. The first is the output.
Cell = Callable[..., Sequence[Any]]
ACTIVATIONS = {name.lower(): arithmetic.ACTIVATIONS[name] for name in (
    "Relu", "Tanh", "Sigmoid", "LeakyRelu", "ThresholdedRelu", "HardSigmoid", "Elu", "Softsign",
    "Softplus")}
MOST_STEPS = 2048
DRIFT_OF_A_STREAM = 2**13  # and 32 bits have four times as much


def scan(cell: Cell, inputs: Any, starts: Sequence[Any]) -> list[Any]:
    """Each carry before every step and after the last. All have the steps as their first axis."""
    def unrolled(inputs: Array, *starts: Array) -> list[Array]:
        steps: list[Sequence[Array]] = [starts]
        for at in range(len(inputs)):
            steps.append(cell(inputs[at:at + 1], *steps[-1]))
        return [np.concatenate(each) for each in zip(*steps)]

    source, firsts = node_of(inputs), [node_of(each) for each in starts]
    carries = [Carried(source, firsts, which, unrolled) for which in range(len(starts))]
    values = cell(Tensor(source), *(Tensor(each)[:-1] for each in carries))
    ends: list[Node] = [Advanced(node_of(value), start) for value, start in zip(values, carries)]
    loop = Loop(len(inputs))
    for node in ancestors(ends, after=carries[-1]):
        node.loop = None if isinstance(node, Constant) else loop
    return [Tensor(each) for each in ends]


def activations_of(names: Sequence[str], alphas: Sequence[float], betas: Sequence[float],
                   limit: float | None) -> list[Function]:
    """Each takes the next alpha and the next beta, if it has one."""
    left = {"alpha": list(alphas), "beta": list(betas)}

    def activation(name: str) -> Function:
        choice("activation", name.lower(), *ACTIVATIONS)
        function = ACTIVATIONS[name.lower()]
        own = {key: values.pop(0) for key, values in left.items()
               if values and key in inspect.signature(function).parameters}
        return lambda x, is_gate=True: function(
            arithmetic.clip(x, -limit, limit) if limit and is_gate else x, **own)

    functions = [activation(name) for name in names]
    if any(left.values()):
        raise Refusal("it has more alphas or betas than its activations take")
    return functions


class Direction:
    """Its constants. The gates lie side by side along the last axis."""

    def __init__(self, recurrence: Array, bias: Array, functions: Sequence[Function]) -> None:
        self.size, self.weights, self.functions = recurrence.shape[1], recurrence.T, functions
        self.input_bias, self.bias = np.split(bias, 2)

    def gates(self, x: Any) -> list[Any]:
        return [x[..., at:at + self.size] for at in range(0, x.shape[-1], self.size)]


def recurrent(make_cell: Callable[[Direction, int], tuple[Cell, Array]], gates: int,
              defaults: list[str], x: Any, weights: Any, recurrence: Any, bias: Any, lengths: Any,
              starts: list[Any], *, activation_alpha: Any = (), activation_beta: Any = (),
              activations: Any = None, clip: float | None = None, direction: str = "forward",
              hidden_size: int | None = None, layout: int = 0) -> Any:
    """`make_cell` takes a direction and its number, and gives the bias to add to the inputs too."""
    choice("direction", direction, "forward", "reverse", "bidirectional")
    directions = {"forward": [1], "reverse": [-1], "bidirectional": [1, -1]}[direction]
    weights, recurrence = known(weights, "W"), known(recurrence, "R")
    if layout:
        x, *starts = (each if each is None else np.swapaxes(each, 0, 1) for each in (x, *starts))
    size, count = hidden_size or recurrence.shape[-1], len(directions)
    if x.ndim != 3 or (weights.shape, recurrence.shape) != (
            (count, gates * size, x.shape[2]), (count, gates * size, size)):
        raise Refusal(f"W of shape {weights.shape} and R of shape {recurrence.shape} do not fit "
                      f"an input of shape {x.shape} and a hidden size of {size}")
    if len(x) > MOST_STEPS:
        raise Refusal(f"it takes {len(x):,} steps, and the limit is {MOST_STEPS:,}; convert it for "
                      "shorter blocks, with a state")
    if lengths is not None and set(ints(lengths, "sequence_lens")) != {len(x)}:
        raise Refusal("its sequences differ in length")
    bias = np.zeros((count, 2 * gates * size)) if bias is None else known(bias, "B")
    functions = activations_of(activations or defaults * count, activation_alpha, activation_beta,
                               clip)
    if len(functions) != len(defaults) * count:
        raise Refusal(f"it takes {len(defaults)} activations for each direction")
    starts = [np.zeros((count, x.shape[1], size)) if each is None else
              each.reshape(count, x.shape[1], size) for each in starts]

    outputs, lasts = [], []
    for at, sign in enumerate(directions):
        layer = Direction(recurrence[at], bias[at].reshape(2 * gates * size),
                          functions[at * len(defaults):])
        cell, offset = make_cell(layer, at)
        inputs = traced(x) @ weights[at].T + offset
        carries = scan(cell, inputs[::sign], [each[at:at + 1] for each in starts])
        outputs.append(carries[0][1:][::sign][:, None])
        lasts.append([each[-1:] for each in carries])
    every, ends = np.concatenate(outputs, 1), [np.concatenate(each) for each in zip(*lasts)]
    if layout:
        return np.moveaxis(every, 2, 0), *(np.swapaxes(each, 0, 1) for each in ends)
    return every, *ends


@operator("RNN")
def rnn(x: Any, weights: Any, recurrence: Any, bias: Any = None, lengths: Any = None,
        initial_h: Any = None, **attributes: Any) -> Any:
    def make_cell(layer: Direction, at: int) -> tuple[Cell, Array]:
        return (lambda inputs, h: [layer.functions[0](h @ layer.weights + inputs)],
                layer.input_bias + layer.bias)

    return recurrent(make_cell, 1, ["Tanh"], x, weights, recurrence, bias, lengths, [initial_h],
                     **attributes)


@operator("GRU")
def gru(x: Any, weights: Any, recurrence: Any, bias: Any = None, lengths: Any = None,
        initial_h: Any = None, *, linear_before_reset: int = 0, **attributes: Any) -> Any:
    def make_cell(layer: Direction, at: int) -> tuple[Cell, Array]:
        f, g, both = *layer.functions[:2], 2 * layer.size

        def cell(inputs: Any, h: Any) -> list[Any]:
            update, reset = layer.gates(f(h @ layer.weights[:, :both] + inputs[..., :both]))
            if linear_before_reset:
                past = reset * (h @ layer.weights[:, both:] + layer.bias[both:])
            else:
                past = (reset * h) @ layer.weights[:, both:]
            fresh = g(past + inputs[..., both:])
            return [fresh + update * (h - fresh)]

        is_outside = np.arange(3 * layer.size) < (both if linear_before_reset else np.inf)
        return cell, layer.input_bias + layer.bias * is_outside

    return recurrent(make_cell, 3, ["Sigmoid", "Tanh"], x, weights, recurrence, bias, lengths,
                     [initial_h], **attributes)


@operator("LSTM")
def lstm(x: Any, weights: Any, recurrence: Any, bias: Any = None, lengths: Any = None,
         initial_h: Any = None, initial_c: Any = None, peepholes: Any = None, *,
         input_forget: int = 0, **attributes: Any) -> Any:
    def drifting(c: Any) -> Any:
        """A cell may gain 1 in every step, for as long as the input stays the same."""
        if isinstance(c, Tensor):
            c.node.drift = DRIFT_OF_A_STREAM if isinstance(initial_c, Tensor) else len(c)
        return c

    def make_cell(layer: Direction, at: int) -> tuple[Cell, Array]:
        f, g, squash = layer.functions[:3]
        to_input, to_output, to_forget = (
            [0] * 3 if peepholes is None else known(peepholes, "P")[at].reshape(3, -1))

        def cell(inputs: Any, h: Any, c: Any) -> list[Any]:
            admit, emit, keep, fresh = layer.gates(h @ layer.weights + inputs)
            admit = f(admit + to_input * c)
            keep = 1 - admit if input_forget else f(keep + to_forget * c)
            c = drifting(drifting(keep * c) + admit * g(fresh))
            return [f(emit + to_output * c) * squash(c, is_gate=False), c]

        return cell, layer.input_bias + layer.bias

    return recurrent(make_cell, 4, ["Sigmoid", "Tanh", "Tanh"], x, weights, recurrence, bias,
                     lengths, [initial_h, initial_c], **attributes)

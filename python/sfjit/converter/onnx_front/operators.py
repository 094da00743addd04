"""The table of ONNX's operators, which the neighbouring modules fill.

An operator is a function of NumPy's kind. It takes its inputs in order and its attributes by name,
so one that it does not name is refused. `opset` and `outputs`, their count, go to those that ask.
A value is a `Tensor` if it depends on the data, and else a plain array of its own type.
"""
from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..graph import MOST_ELEMENTS, Array, Node, Refusal, Shape, check_size
from ..numpy_front.tensor import Entry, Function, Tensor, implements

OPERATORS: dict[str, Function] = {}
# These only move elements, and so mean the same on integers as on reals.
MOVERS: set[str] = set()


def operator(*names: str, moves: bool = False) -> Callable[[Entry], Entry]:
    MOVERS.update(names if moves else ())
    return implements(OPERATORS, *names)


def known(value: Any, what: str) -> Array:
    if isinstance(value, Tensor):
        raise Refusal(f"its {what} must be a constant, and here it depends on the data")
    if value is None:
        raise Refusal(f"its {what} is missing")
    return np.asarray(value)


def ints(value: Any, what: str) -> list[int]:
    return [int(each) for each in known(value, what).ravel()]


def choice(what: str, value: Any, *allowed: Any) -> None:
    if value not in allowed:
        raise Refusal(f"its {what} is {value!r}, and sfjit has only "
                      f"{', '.join(map(repr, allowed))}")


def reserve(shape: Shape | list[int]) -> None:
    """Before an array is made. Unlike a tensor, a constant may be empty."""
    if min(shape, default=0) < 0:
        raise Refusal(f"this makes a tensor of shape {tuple(shape)}, and a size is negative")
    if 0 not in shape or max(shape) > MOST_ELEMENTS:
        check_size(tuple(shape))


def at_most(ceiling: float, value: Any) -> Any:
    """Tells the formats of a bound that holds for any input, so that it never saturates."""
    if isinstance(value, Tensor) and not hasattr(value.node, "op"):
        node: Node = value.node
        node.ceiling = ceiling
    return value

"""NumPy's functions of elements, in terms of the graph's few ops."""
from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ..graph import Constant, Node, Refusal
from ..ops.arithmetic import Absolute, Add, Compare, Complex, Extreme, Gain, Multiply, Part, Select
from ..ops.functions import (Exp2, Log2, Magnitude, Power, Raised, Ratio, SquaredMagnitude,
                             SquareRoot)
from ..ops.shapes import Copy
from ..ops.smooth import Smooth
from .tensor import FUNCTIONS, UFUNCS, Function, Tensor, implements, made, node_of, traced

HIGHEST_PRODUCT = 16  # a whole power up to this is multiplied out
STEPPED = {"floor", "ceil", "trunc", "rint", "signbit", "spacing", "isnan", "isinf", "isfinite"}


def is_complex(*values: Any) -> bool:
    return any(traced(each).node.is_complex for each in values)


def real_node(value: Any) -> Node:
    if (node := node_of(value)).is_complex:
        raise Refusal("it takes real values, and not complex ones")
    return node


def number_in(value: Any) -> float | None:
    """The one real number that a constant holds throughout."""
    node = node_of(value)
    if isinstance(node, Constant) and not node.is_complex and node.value.min() == node.value.max():
        return float(node.value.flat[0])
    return None


def spread(value: Any, *others: Any) -> Any:
    return np.broadcast_to(traced(value),
                           np.broadcast_shapes(*(traced(each).shape for each in (value, *others))))


@implements(FUNCTIONS, "real")
def real(value: Any, is_imaginary: bool = False) -> Tensor:
    node = node_of(value)
    if not node.is_complex:
        return traced(np.zeros(node.shape)) if is_imaginary else Tensor(node)
    if isinstance(node, Complex):
        part = node.operands[is_imaginary]
        return Tensor(part.operands[0] if isinstance(part, Copy) else part)
    return made(Part(node, is_imaginary))


@implements(FUNCTIONS, "imag")
def imag(value: Any) -> Tensor:
    return real(value, True)


def from_parts(re: Any, im: Any) -> Tensor:
    parts = node_of(spread(re, im)), node_of(spread(im, re))
    if all(isinstance(each, Constant) for each in parts):
        return made(Complex(*parts))
    return Tensor(Complex(*(Copy(each) if isinstance(each, Constant) else each for each in parts)))


def by_parts(function: Function, *values: Any) -> Tensor:
    """For a function that is linear."""
    return from_parts(function(*map(real, values)), function(*map(imag, values)))


def bilinear(function: Function, a: Any, b: Any) -> Tensor:
    """A kind of product of complex values, from that of real ones."""
    re, im = (real(a), real(b)), (imag(a), imag(b))
    return from_parts(function(re[0], re[1]) - function(im[0], im[1]),
                      function(re[0], im[1]) + function(im[0], re[1]))


@implements(UFUNCS, "add")
def add(a: Any, b: Any, sign: int = 1) -> Any:
    if is_complex(a, b):
        return by_parts(functools.partial(add, sign=sign), a, b)
    if number_in(b) == 0:
        return spread(a, b)
    if number_in(a) == 0:
        return spread(multiply(b, sign), a)
    if sign > 0 and node_of(a).is_bool and node_of(b).is_bool:
        return np.maximum(a, b)
    for node, constant in (node_of(a), number_in(b)), (node_of(b), number_in(a)):
        if isinstance(node, Exp2) and constant and 0 < constant < math.inf and sign > 0:
            return spread(made(Raised(node, constant)), a, b)
    return made(Add(node_of(a), node_of(b), sign))


@implements(UFUNCS, "multiply")
def multiply(a: Any, b: Any) -> Any:
    if node_of(a).is_bool and node_of(b).is_bool:
        return np.minimum(a, b)
    for value, other in ((a, b), (b, a)):
        if isinstance(node := node_of(other), Constant) and np.isinf(node.value).any():
            raise Refusal("a constant factor is infinite")
        if (factor := number_in(other)) == 0:
            return spread(np.zeros(1, traced(value).dtype if is_complex(value) else float)[0], a, b)
        if factor is not None:
            return made(Gain(node_of(spread(value, other)), factor))
    if is_complex(a, b):
        return bilinear(multiply, a, b)
    return made(Multiply(node_of(a), node_of(b)))


@implements(UFUNCS, "reciprocal")
def reciprocal(x: Any) -> Any:
    if isinstance(node := node_of(x), Constant):
        if not node.value.all():
            raise Refusal("it divides by a constant that is 0")
        return traced(1 / node.value)
    if node.is_complex:
        return np.conjugate(x) * reciprocal(absolute(x)**2)
    if isinstance(node, SquareRoot):
        return made(Power(node.operands[0], -0.5))
    return made(Power(node, -1))


@implements(UFUNCS, "absolute", "fabs")
def absolute(x: Any) -> Tensor:
    return made((Magnitude if is_complex(x) else Absolute)(node_of(x)))


@implements(UFUNCS, "power", "float_power")
def power(x: Any, y: Any) -> Any:
    node, exponent = node_of(x), number_in(y)
    if exponent is None:
        return np.exp2(y * np.log2(x))
    if exponent == 2 and isinstance(node, Magnitude):
        return spread(made(SquaredMagnitude(node.operands[0])), y)
    if exponent == 0:
        return spread(1.0, x, y)
    x = spread(x, y)
    if exponent == 0.5:
        return made(SquareRoot(real_node(x)))
    if not exponent.is_integer():
        return made(Power(real_node(x), exponent))
    if exponent < 0:
        return reciprocal(power(x, -exponent))
    if exponent > HIGHEST_PRODUCT:
        size = made(Power(node_of(absolute(real_tensor(x))), exponent))
        return np.copysign(size, x) if exponent % 2 else size
    if exponent % 2:
        return x if exponent == 1 else x * power(x, exponent - 1)
    return x * x if exponent == 2 else power(power(x, 2), exponent / 2)


def real_tensor(value: Any) -> Tensor:
    return Tensor(real_node(value))


@implements(UFUNCS, "exp2")
def exp2(x: Any) -> Any:
    if not is_complex(x):
        return made(Exp2(node_of(x)))
    angle = imag(x) * math.log(2)
    return exp2(real(x)) * from_parts(np.cos(angle), np.sin(angle))


@implements(UFUNCS, "log2")
def log2(x: Any) -> Any:
    if is_complex(x):
        return from_parts(log2(absolute(x)), np.angle(x) / math.log(2))
    return made(Log2(node_of(x)))


@implements(UFUNCS, "arctan2")
def arctan2(y: Any, x: Any) -> Any:
    """By octants, so that the polynomials see only ratios within 0..1."""
    across, up = absolute(real_tensor(x)), absolute(real_tensor(y))
    ratio = made(Ratio(node_of(np.minimum(across, up)), node_of(np.maximum(across, up))))
    angle: Any = made(Smooth(ratio.node, np.arctan))
    angle = np.where(up > across, math.pi / 2 - angle, angle)
    angle = np.where(traced(x) < 0, math.pi - angle, angle)
    return np.where(traced(y) < 0, -angle, angle)


@implements(FUNCTIONS, "where")
def where(condition: Any, a: Any = None, b: Any = None) -> Tensor:
    if a is None or b is None:
        raise Refusal("the places where a condition holds have no fixed shape; give it the two "
                      "values to choose from")
    if is_complex(a, b):
        return by_parts(functools.partial(where, condition), a, b)
    return made(Select(node_of(truth(condition)), node_of(a), node_of(b)))


@implements(FUNCTIONS, "clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None, min: Any = None, max: Any = None) -> Any:
    for limit, sign in (a_min, 1), (min, 1), (a_max, -1), (max, -1):
        a = traced(a) if limit is None else extreme(sign)(a, limit)
    return a


@implements(FUNCTIONS, "astype")
def astype(x: Any, dtype: Any) -> Any:
    kind = np.dtype(dtype).kind
    if kind not in "bfc":
        raise Refusal(f"a design computes with reals, and not with {np.dtype(dtype)}")
    if kind == "c":
        return Tensor(x.node) if is_complex(x) else from_parts(x, 0)
    return truth(x) if kind == "b" else made(Gain(real_node(x), 1))


def truth(x: Any) -> Any:
    return Tensor(node_of(x)) if node_of(x).is_bool else traced(x) != 0


def of_bools(function: Function) -> Function:
    def checked(*values: Any) -> Any:
        if not all(node_of(each).is_bool for each in values):
            raise Refusal("it takes bools; a design has no bits of numbers")
        return function(*values)
    return checked


def extreme(sign: int) -> Function:
    return lambda a, b: made(Extreme(real_node(a), real_node(b), sign))


def comparison(relation: str) -> Function:
    return lambda a, b: made(Compare(real_node(a), real_node(b), relation))


def smooth(function: Function) -> Function | None:
    if function.__name__ in STEPPED:
        return None
    return lambda x: made(Smooth(real_node(x), function))


@implements(FUNCTIONS, "polyval")
def polyval(p: Any, x: Any) -> Any:
    total: Any = 0
    for coefficient in p:
        total = total * traced(x) + coefficient
    return total


def arcsin(x: Any) -> Any:
    return np.arctan2(x, np.sqrt((1 - x) * (1 + x)))


UFUNCS.update({
    "any other": smooth,
    "subtract": lambda a, b: add(a, b, -1),
    "negative": lambda x: multiply(x, -1),
    "positive": lambda x: Tensor(x.node),
    "conjugate": lambda x: from_parts(real(x), -imag(x)) if is_complex(x) else Tensor(x.node),
    "square": lambda x: power(x, 2),
    "sqrt": lambda x: power(x, 0.5),
    "cbrt": lambda x: np.copysign(absolute(x)**(1 / 3), x),
    "hypot": lambda a, b: absolute(from_parts(real_tensor(a), real_tensor(b))),
    "exp": lambda x: exp2(x / math.log(2)),
    "log": lambda x: log2(x) * math.log(2),
    "log10": lambda x: log2(x) * math.log10(2),
    "log1p": lambda x: np.log(1 + x),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-absolute(a - b))),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "arctan": lambda x: arctan2(x, 1),
    "arcsin": arcsin,
    "arccos": lambda x: math.pi / 2 - arcsin(x),
    "arcsinh": lambda x: np.copysign(np.log(absolute(x) + np.hypot(x, 1)), x),
    "arccosh": lambda x: np.log(x + np.sqrt((x - 1) * (x + 1))),
    "arctanh": lambda x: (np.log(1 + x) - np.log(1 - x)) / 2,
    "sign": lambda x: np.where(x > 0, 1, np.where(x < 0, -1, 0)),
    "copysign": lambda a, b: np.where(traced(b) < 0, -absolute(a), absolute(a)),
    "logical_and": lambda a, b: np.minimum(truth(a), truth(b)),
    "logical_or": lambda a, b: np.maximum(truth(a), truth(b)),
    "logical_xor": lambda a, b: truth(a) != truth(b),
    "logical_not": lambda x: x == 0,
    "bitwise_and": of_bools(np.logical_and),
    "bitwise_or": of_bools(np.logical_or),
    "bitwise_xor": of_bools(np.logical_xor),
    "invert": of_bools(np.logical_not),
    "less": comparison("lt"),
    "less_equal": comparison("le"),
    "greater": comparison("gt"),
    "greater_equal": comparison("ge"),
    "equal": comparison("eq"),
    "not_equal": comparison("ne"),
    **dict.fromkeys(["divide", "true_divide"], lambda a, b: multiply(a, reciprocal(b))),
    **dict.fromkeys(["maximum", "fmax"], extreme(1)),
    **dict.fromkeys(["minimum", "fmin"], extreme(-1)),
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * (180 / math.pi)),
})
FUNCTIONS.update({
    "angle": lambda z, deg=False: arctan2(imag(z), real(z)) * (180 / math.pi if deg else 1),
    "sinc": lambda x: made(Smooth(real_node(x), np.sinc)),
    "i0": lambda x: made(Smooth(real_node(x), np.i0)),
    "iscomplexobj": is_complex,
    "isrealobj": lambda x: not is_complex(x),
})

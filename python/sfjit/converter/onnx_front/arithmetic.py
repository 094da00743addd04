"""ONNX's operators on elements: arithmetic, comparisons and activations."""
from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ..graph import Refusal
from ..numpy_front.tensor import Function, Tensor, made
from ..ops.smooth import Smooth
from .layout import elementwise
from .operators import OPERATORS, at_most, choice, known, operator

FUNCTIONS: dict[str, Function] = {
    "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Neg": np.negative, "Abs": np.abs,
    "Sign": np.sign, "Sqrt": np.sqrt, "Reciprocal": np.reciprocal, "Exp": np.exp, "Log": np.log,
    "Sin": np.sin, "Cos": np.cos, "Tan": np.tan, "Asin": np.arcsin, "Acos": np.arccos,
    "Atan": np.arctan, "Sinh": np.sinh, "Cosh": np.cosh, "Asinh": np.arcsinh, "Acosh": np.arccosh,
    "Atanh": np.arctanh, "Less": np.less, "LessOrEqual": np.less_equal, "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal, "Equal": np.equal, "Not": np.logical_not,
    "And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor,
}
# They have steps, which no rounded operand can follow.
OF_CONSTANTS: dict[str, Function] = {"Floor": np.floor, "Ceil": np.ceil, "Round": np.rint}
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

erf_of_reals = np.vectorize(math.erf, otypes=[float])


def levelled(function: Function) -> Function:
    """For a function within -1..1 that levels off at both ends."""
    return lambda x: made(Smooth(x.node, function, 1)) if isinstance(x, Tensor) else function(x)


sigmoid = levelled(lambda x: np.exp(-np.logaddexp(0, -x)))
tanh, erf = levelled(np.tanh), levelled(erf_of_reals)
normal_cdf = levelled(lambda x: (1 + erf_of_reals(x / math.sqrt(2))) / 2)
nearly_normal_cdf = levelled(
    lambda x: (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2)


def relu(x: Any) -> Any:
    return np.maximum(x, 0)


def clip(x: Any, low: Any, high: Any) -> Any:
    # Exporters write the ends of float32 for "no limit".
    for limit, sign in (low, -1), (high, 1):
        if isinstance(limit, Tensor) or (limit is not None and limit * sign < LARGEST_FLOAT32):
            x = np.maximum(x, limit) if sign < 0 else np.minimum(x, limit)
    return x


def leaky_relu(x: Any, *, alpha: float = 0.01) -> Any:
    return np.maximum(x, x * alpha) if 0 <= alpha <= 1 else np.where(x < 0, x * alpha, x)


def falling_off(x: Any) -> Any:
    """exp(x) - 1 below 0, and 0 above."""
    return at_most(1, np.exp(np.minimum(x, 0))) - 1


def elu(x: Any, *, alpha: float = 1) -> Any:
    return relu(x) + alpha * falling_off(x)


def selu(x: Any, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805) -> Any:
    return gamma * elu(x, alpha=alpha)


def celu(x: Any, *, alpha: float = 1) -> Any:
    if not alpha > 0:
        raise Refusal(f"its alpha is {alpha}, and must be above 0")
    return alpha * elu(x / alpha)


def hard_sigmoid(x: Any, *, alpha: float = 0.2, beta: float = 0.5) -> Any:
    return at_most(1, clip(x * alpha + beta, 0, 1))


def softplus(x: Any) -> Any:
    return relu(x) + np.log1p(at_most(1, np.exp(-abs(x))))


def gelu(x: Any, *, approximate: str = "none") -> Any:
    choice("approximate", approximate, "none", "tanh")
    return x * (normal_cdf if approximate == "none" else nearly_normal_cdf)(x)


def thresholded_relu(x: Any, *, alpha: float = 1) -> Any:
    return np.where(x > alpha, x, 0)


def swish(x: Any, *, alpha: float = 1) -> Any:
    return x * sigmoid(x * alpha)


ACTIVATIONS: dict[str, Function] = {
    "Relu": relu, "Sigmoid": sigmoid, "Tanh": tanh, "Erf": erf, "LeakyRelu": leaky_relu,
    "Elu": elu, "Selu": selu, "Celu": celu, "HardSigmoid": hard_sigmoid, "Softplus": softplus,
    "Gelu": gelu, "ThresholdedRelu": thresholded_relu, "Swish": swish,
    "HardSwish": lambda x: x * hard_sigmoid(x, alpha=1 / 6),
    "Softsign": lambda x: at_most(1, x / (1 + abs(x))),
    "Mish": lambda x: x * tanh(softplus(x)),
}


def divide(a: Any, b: Any) -> Any:
    if isinstance(a, Tensor) or isinstance(b, Tensor) or a.dtype.kind == "f":
        return a / b
    if not np.all(b):
        raise Refusal("it divides integers by 0")
    return (a - np.fmod(a, b)) // b  # toward 0


def power(x: Any, y: Any) -> Any:
    if isinstance(x, Tensor) or isinstance(y, Tensor):
        return x**y
    return np.power(x, y.astype(float)).astype(x.dtype)


def by_elements(function: Function) -> Function:
    @functools.wraps(function)
    def in_order(*values: Any, **attributes: Any) -> Any:
        return elementwise(functools.partial(function, **attributes), *values)
    return in_order


def of_ufunc(ufunc: Any) -> Function:
    """It would take one more input, or an attribute, as its `out`."""
    if ufunc.nin == 1:
        return by_elements(lambda x: ufunc(x))
    return by_elements(lambda a, b: ufunc(a, b))


def folded(ufunc: Function) -> Function:
    return lambda *values: functools.reduce(functools.partial(elementwise, ufunc), values)


def of_constants(function: Function) -> Function:
    return lambda x: function(known(x, "input"))


@operator("Clip")
def clip_operator(x: Any, min: Any = None, max: Any = None) -> Any:
    limits = [each if each is None else np.reshape(each, ()) for each in (min, max)]
    return elementwise(lambda x: clip(x, *limits), x)


@operator("Mean")
def mean(*values: Any) -> Any:
    return elementwise(lambda total: total / len(values), folded(np.add)(*values))


@operator("Mod")
def mod(a: Any, b: Any, *, fmod: int = 0) -> Any:
    return elementwise(lambda a, b: np.fmod(a, b) if fmod else a % b, known(a, "dividend"),
                       known(b, "divisor"))


@operator("Dropout", moves=True)
def dropout(x: Any, ratio: Any = None, training_mode: Any = False, *, seed: int = 0,
            is_test: int = 1) -> Any:
    """Its ratio and its seed act only in training."""
    if known(training_mode, "training_mode").any() or not is_test:
        raise Refusal("it is in training mode; export the model for inference")
    return x, np.ones(np.shape(x), bool)


OPERATORS.update({
    **{name: of_ufunc(each) for name, each in FUNCTIONS.items()},
    **{name: by_elements(each) for name, each in ACTIVATIONS.items()},
    **{name: of_constants(each) for name, each in OF_CONSTANTS.items()},
    "Div": by_elements(divide), "Pow": by_elements(power),
    "Where": by_elements(lambda condition, a, b: np.where(condition, a, b)),
    "PRelu": by_elements(lambda x, slope: relu(x) + np.minimum(x, 0) * slope),
    "Sum": folded(np.add), "Max": folded(np.maximum), "Min": folded(np.minimum),
})

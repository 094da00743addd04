"""Builds small ONNX models, and has NumPy's formulas for their layers."""
import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Builder:
    """Calling it adds a node, whose inputs are names or arrays, and gives its output's name."""

    def __init__(self, seed=0):
        self.nodes, self.constants, self.random = [], [], np.random.default_rng(seed)

    def __call__(self, op, *inputs, outputs=1, name=None, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = name or f"{op}{len(self.nodes)}"
        results = outputs if isinstance(outputs, list) else [f"{name}:{k}" for k in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, name=name, **attributes))
        return results[0] if len(results) == 1 else results

    def constant(self, value):
        array, name = np.asarray(value), f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(
            array.astype(np.float32) if array.dtype.kind == "f" else array, name))
        return name

    def weights(self, *shape):
        values = self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]) if shape[1:] else 9)
        return values.astype(np.float32).astype(float)

    def graph(self, inputs, outputs, kind=TensorProto.FLOAT):
        return helper.make_graph(
            self.nodes, "graph",
            [helper.make_tensor_value_info(name, kind, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants)

    def model(self, inputs, *outputs, opset=17, kind=TensorProto.FLOAT):
        return helper.make_model(self.graph(inputs, outputs, kind),
                                 opset_imports=[helper.make_opsetid("", opset)])


def conv(x, w, stride=1, pad=0, dilation=1):
    groups = x.shape[1] // w.shape[1]
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    high, wide = ((size - (taps - 1) * dilation - 1) // stride + 1
                  for size, taps in zip(x.shape[2:], w.shape[2:]))
    total = 0
    for i, j in itertools.product(*map(range, w.shape[2:])):
        seen = x[:, :, i * dilation::stride, j * dilation::stride][:, :, :high, :wide]
        total = total + np.einsum("ngcyx,gmc->ngmyx", seen.reshape(len(x), groups, -1, high, wide),
                                  w[:, :, i, j].reshape(groups, -1, w.shape[1]))
    return total.reshape(len(x), -1, high, wide)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    terms = np.exp(x - x.max(-1, keepdims=True))
    return terms / terms.sum(-1, keepdims=True)


def lstm(xs, w, r, b):
    """From zeros. It gives h after each step."""
    h = c = np.zeros((xs.shape[1], r.shape[-1]))
    for x in xs:
        i, o, f, g = np.split(x @ w[0].T + h @ r[0].T + b.reshape(2, -1).sum(0), 4, -1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        yield (h := sigmoid(o) * np.tanh(c))


def residual_network():
    """A model for images of (1, 3, 16, 16), and its formula."""
    b = Builder()
    first, deep, mixing, last = (b.weights(*shape) for shape in [
        (16, 3, 3, 3), (16, 1, 3, 3), (16, 16, 1, 1), (10, 16 * 4 * 4)])
    gain, offset, mean, variance = b.random.uniform(0.5, 1.5, (4, 16)).astype(np.float32)
    x = b("Conv", "image", first, strides=[2, 2], pads=[1] * 4, name="stem")
    x = b("Relu", b("BatchNormalization", x, gain, offset, mean, variance, name="norm"))
    y = b("Clip", b("Conv", x, deep, group=16, pads=[1] * 4, name="depthwise"), 0.0, 6.0)
    y = b("Relu", b("Add", x, b("Conv", y, mixing, name="pointwise")))
    y = b("Flatten", b("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2], name="pool"))
    model = b.model({"image": [1, 3, 16, 16]}, b("Gemm", y, last, transB=1, name="dense"))

    def formula(image):
        g, o, m, v = (each[:, None, None] for each in (gain, offset, mean, variance))
        x = np.maximum((conv(image, first, 2, 1) - m) / np.sqrt(v + 1e-5) * g + o, 0)
        y = np.maximum(x + conv(np.clip(conv(x, deep, pad=1), 0, 6), mixing), 0)
        return y.reshape(1, 16, 4, 2, 4, 2).max((3, 5)).reshape(1, -1) @ last.T

    return model, formula

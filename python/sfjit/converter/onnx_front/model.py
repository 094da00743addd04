"""Reads an ONNX file with the `onnx` package, and gives it as plain Python."""
from __future__ import annotations

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._errors import SFCompileError, SFLaunchError
from ..graph import MOST_ELEMENTS, Array, Refusal
from .shapes import TYPES

MOST_NODES, MOST_BYTES = 10_000, 1 << 30
MOST_CONSTANTS = 1 << 26  # elements in all
DEEPEST_CALL = 32
NEWEST_OPSET = 27
OWN_DOMAINS = "", "ai.onnx"


@dataclass
class Call:
    """A node of the model. `number` counts from 1, through any subgraphs and functions."""

    number: int
    name: str
    operator: str
    inputs: list[str]  # empty for one that is left out
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def bodies(self) -> list[Body]:
        return [each for each in self.attributes.values() if isinstance(each, Body)]


@dataclass
class Declared:
    """An input. A size is a name, or empty, if it is dynamic."""

    shape: tuple[int | str, ...] | None
    dtype: np.dtype[Any]


@dataclass
class Body:
    """A graph, or the body of a function as one node calls it."""

    inputs: list[str]
    outputs: list[str]
    constants: dict[str, Array]
    calls: list[Call]


def text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")


def key_of(function_or_node: Any, name: str) -> tuple[str, ...]:
    return function_or_node.domain, name, getattr(function_or_node, "overload", "")


class Model:
    def __init__(self, source: Any) -> None:
        """From a path, or from an `onnx.ModelProto`."""
        try:
            import onnx.numpy_helper
            from google.protobuf.message import DecodeError
        except ImportError:
            raise SFLaunchError("reading a model takes the onnx package: pip install onnx, or "
                                "apt install python3-onnx") from None
        self._onnx: Any = onnx
        is_loaded = isinstance(source, onnx.ModelProto)
        if not (is_loaded or isinstance(source, str | os.PathLike)):
            raise SFLaunchError(f"a model is a path or an onnx.ModelProto, not "
                                f"{type(source).__name__}")
        self.path = "<model>" if is_loaded else os.fsdecode(source)
        self.calls: list[Call] = []
        self._elements = 0
        try:
            self._read(source if is_loaded else onnx.load_model_from_string(self._bytes()))
            return
        except DecodeError:
            cause = "the file is cut short or damaged, or is no ONNX model"
        except OSError as error:
            cause = error.strerror or str(error)
        except Refusal as refusal:
            cause = str(refusal)
        raise self.error(cause)

    def error(self, cause: str) -> SFCompileError:
        return SFCompileError(f"{self.path}: {cause}", file=self.path)

    def _bytes(self) -> bytes:
        if os.path.getsize(self.path) > MOST_BYTES:
            raise Refusal(f"the file is over the limit of {MOST_BYTES >> 20} MiB")
        with open(self.path, "rb") as file:
            contents = file.read(MOST_BYTES)
        if contents.startswith(b"version https://git-lfs"):
            raise Refusal("this is a Git LFS pointer, and not the model; run git lfs pull")
        return contents

    def _read(self, proto: Any) -> None:
        versions = [each.version for each in proto.opset_import if each.domain in OWN_DOMAINS]
        if not proto.graph.output or not proto.opset_import:
            raise Refusal("the file is cut short, or is no ONNX model: it has no "
                          + ("opset" if proto.graph.output else "graph with an output"))
        self.opset: int = max(versions, default=NEWEST_OPSET)
        if self.opset > NEWEST_OPSET:
            raise Refusal(f"its opset is {self.opset}, and sfjit reads up to {NEWEST_OPSET}")
        self._functions = {key_of(each, each.name): each for each in proto.functions}
        if len(self._functions) < len(proto.functions):
            raise Refusal("two of its functions have one name, which takes a newer onnx package")
        self.body = self._graph(proto.graph, {}, 0)
        self.inputs = {text(each.name): self._declared(each) for each in proto.graph.input
                       if text(each.name) not in self.body.constants}

    def _declared(self, value: Any) -> Declared:
        tensor = value.type.tensor_type
        if tensor.elem_type not in TYPES:
            raise Refusal(f"its input {text(value.name)!r} is no tensor of plain numbers")
        sizes = tuple(each.dim_value if each.dim_value > 0 else text(each.dim_param)
                      for each in tensor.shape.dim)
        return Declared(sizes if tensor.HasField("shape") else None,
                        np.dtype(TYPES[tensor.elem_type]))

    def _graph(self, graph: Any, given: dict[str, Any], depth: int) -> Body:
        if graph.sparse_initializer:
            raise Refusal("it has sparse weights; save it with dense ones")
        calls = list(self._calls(graph.node, given, depth))
        return Body([text(each.name) for each in graph.input],
                    [text(each.name) for each in graph.output],
                    {text(each.name): self._array(each) for each in graph.initializer}, calls)

    def _calls(self, nodes: Any, given: dict[str, Any], depth: int) -> Iterator[Call]:
        """`given` has the attributes of the function that the nodes are in."""
        if len(self.calls) + len(nodes) > MOST_NODES or depth > DEEPEST_CALL:
            raise Refusal(f"it is over the limit of {MOST_NODES:,} nodes, or of {DEEPEST_CALL} "
                          "graphs one inside another")
        for node in nodes:
            domain = "" if node.domain in OWN_DOMAINS else f"{text(node.domain)}."
            outputs = [text(each) for each in node.output]
            call = Call(len(self.calls) + 1, text(node.name) or "".join(outputs[:1]),
                        domain + text(node.op_type), [text(each) for each in node.input], outputs)
            self.calls.append(call)
            for each in node.attribute:
                if each.ref_attr_name and each.ref_attr_name not in given:
                    raise Refusal(f"a function's attribute {text(each.ref_attr_name)!r} has a "
                                  "default that only a newer onnx package can read")
                value = (given[each.ref_attr_name] if each.ref_attr_name else
                         self._attribute(each, given, depth))
                if value is not None:
                    call.attributes[text(each.name)] = value
            if function := self._functions.get(key_of(node, node.op_type)):
                own = dict.fromkeys(function.attribute) | {
                    each.name: self._attribute(each, {}, depth)
                    for each in getattr(function, "attribute_proto", ())} | call.attributes
                call.operator, call.attributes = "function", {"body": Body(
                    list(function.input), list(function.output), {},
                    list(self._calls(function.node, own, depth + 1)))}
            yield call

    def _attribute(self, attribute: Any, given: dict[str, Any], depth: int) -> Any:
        try:
            value = self._onnx.helper.get_attribute_value(attribute)
        except ValueError:
            raise Refusal(f"the attribute {text(attribute.name)!r} has no type") from None
        if isinstance(value, self._onnx.TensorProto):
            return self._array(value)
        if isinstance(value, self._onnx.GraphProto):
            return self._graph(value, given, depth + 1)
        if isinstance(value, list):
            return [text(each) if isinstance(each, bytes) else each for each in value]
        return text(value) if isinstance(value, bytes) else value

    def _array(self, tensor: Any) -> Array:
        name, shape = f"the constant {text(tensor.name)!r}", tuple(tensor.dims)
        self._elements += (size := abs(math.prod(shape)))
        if size > MOST_ELEMENTS or self._elements > MOST_CONSTANTS:
            raise Refusal(f"{name} of shape {shape} takes it over the limit of {MOST_ELEMENTS:,} "
                          f"elements in one, or of {MOST_CONSTANTS:,} in all")
        if tensor.data_type not in TYPES:
            raise Refusal(f"{name} has the element type {tensor.data_type}, which is no plain "
                          "number. If the model is quantized, convert the float one")
        if tensor.data_location == tensor.EXTERNAL:
            tensor = self._onnx.TensorProto(dims=shape, data_type=tensor.data_type,
                                            raw_data=self._external(tensor, name, size))
        try:
            array = self._onnx.numpy_helper.to_array(tensor).reshape(shape)
        except ValueError:
            raise Refusal(f"the data of {name} do not fill its shape, {shape}") from None
        return np.asarray(array, TYPES[tensor.data_type])

    def _external(self, tensor: Any, name: str, size: int) -> bytes:
        """The package's own reader differs between versions in what it lets a model open."""
        where = {text(each.key): text(each.value) for each in tensor.external_data}
        location = where.get("location", "")
        if self.path == "<model>" or os.path.isabs(location) or ".." in location.split("/"):
            raise Refusal(f"{name} is in the external file {location!r}, and such a file must lie "
                          "within the folder of a model that is given by its path")
        path = os.path.join(os.path.dirname(self.path), location)
        if not os.path.isfile(path):
            raise Refusal(f"{name} is in the external file {path!r}, which is missing")
        offset, length = where.get("offset", "0"), where.get("length", str(8 * size))
        if not (offset.isdecimal() and length.isdecimal()):
            raise Refusal(f"{name} has no valid place in its external file")
        with open(path, "rb") as file:
            file.seek(min(int(offset), os.path.getsize(path)))
            contents = file.read(min(int(length), 8 * size))
        if "length" in where and len(contents) < int(length):
            raise Refusal(f"{name} is in the external file {path!r}, which is cut short")
        return contents

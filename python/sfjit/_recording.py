"""Runs a function once, and keeps its launches as a pipeline."""
from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from . import _core
from ._buffers import Buffer
from ._dtypes import DType, checked
from ._errors import NoSuchResult, SFLaunchError
from ._pipelines import Pipeline
from ._places import this_thread
from ._values import Shape, sizes


class RecordedLaunch:
    """What a launch gives while it is recorded."""

    def __init__(self) -> None:
        # A NumPy array of a buffer's memory would show the host what no launch has written.
        for array, buffer in list(this_thread.lent or ()):
            if array() is not None:
                buffer.check_host_access()

    def __getattr__(self, name: str) -> NoReturn:
        raise NoSuchResult(f"a recorded launch has not run, and so has no {name}; pipeline.run "
                           "gives the counters of a call")


def state(shape: Shape, dtype: DType | None = None) -> Buffer:
    """A buffer of zeros that a pipeline keeps from call to call, until its `reset`."""
    return Buffer(_core.state(sizes(shape), checked(dtype)._element))


def handle_of(value: object, what: str) -> _core.Buffer:
    if not isinstance(value, Buffer):
        raise SFLaunchError(f"{what} must be a buffer, not {type(value).__name__}")
    return value._handle


@dataclass
class NamedInOrder:
    """Outputs that have names, but that a call returns as a tuple, or as its one buffer."""

    outputs: Mapping[str, Buffer]
    is_one: bool


def finish(recorder: _core.Recorder, result: object) -> _core.Pipeline:
    returned = _core.Returned.by_name
    if isinstance(result, NamedInOrder):
        returned = _core.Returned.one if result.is_one else _core.Returned.in_order
        result = result.outputs
    if isinstance(result, Mapping):
        return recorder.finish_named([(str(name), handle_of(each, f"the output {name!r}"))
                                      for name, each in result.items()], returned)
    if isinstance(result, tuple | list):
        return recorder.finish_in_order([handle_of(each, "each output") for each in result])
    return recorder.finish_one(handle_of(result, "what a recorded function returns"))


def record(function: Callable[..., Any], /, *examples: Buffer, **named: Buffer) -> Pipeline:
    """Runs the function once, on stand-ins for the examples, and keeps its launches.

    The examples give the inputs' shapes and types. The function returns the outputs: a buffer, or
    a tuple or a dict of them. No launch runs until the pipeline is called.
    """
    try:
        bound = inspect.signature(function).bind(*examples, **named)
    except TypeError as error:
        raise SFLaunchError(f"sf.record takes a function, and an example buffer for each of its "
                            f"parameters: {error}") from None
    title = getattr(function, "__name__", "")
    recorder = _core.Recorder(title if title.isidentifier() else "pipeline")
    outer, this_thread.lent = this_thread.lent, []

    def stand_in(name: str, example: object) -> Buffer:
        return Buffer(recorder.input(name, handle_of(example, f"the example for {name!r}")))

    try:
        for name, given in bound.arguments.items():
            kind = bound.signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_POSITIONAL:
                bound.arguments[name] = [stand_in(f"{name}{at}", x) for at, x in enumerate(given)]
            elif kind is inspect.Parameter.VAR_KEYWORD:
                bound.arguments[name] = {key: stand_in(key, x) for key, x in given.items()}
            else:
                bound.arguments[name] = stand_in(name, given)
        return Pipeline(finish(recorder, function(*bound.args, **bound.kwargs)))
    finally:
        recorder.close()
        this_thread.lent = outer

"""Many launches as one thing, to run, measure, prove and ship. docs/pipelines.md is the guide."""
from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _core
from ._buffers import Buffer, alloc
from ._errors import SFLaunchError
from ._pipeline_reports import PipelineAccuracy, PipelineEvents, PipelineProof
from ._ports import Port, Scale, is_single
from ._proofs import Ranges, exact_ranges
from ._reports import Dim3, Text
from ._traces import Library, Target, Trace


class Step(NamedTuple):
    label: str
    kernel: str
    grid: Dim3
    trace: Trace


class CallResult(NamedTuple):
    """`outputs` is what a plain call gives. The counters are those of all the steps."""

    outputs: Any
    counters: _core.Counters
    threads: int


class Pipeline:
    """Recorded launches, with their constants and their state. `record` and `load` make one.

    Call it with a buffer for each input, in order or by name. It returns new buffers, in the form
    in which the recorded function did. Threads may share one; if it has a state, they take turns.
    If its ports have scales, as a converted one's do, it also takes arrays, and then gives floats.
    """

    def __init__(self, handle: _core.Pipeline) -> None:
        if not isinstance(handle, _core.Pipeline):
            raise TypeError("make a pipeline with sf.record or sf.Pipeline.load")
        self._handle, self._returned = handle, handle.returned.name
        self.name: str = handle.name
        self.inputs = tuple(map(Port, handle.inputs()))
        self.outputs = tuple(map(Port, handle.outputs()))
        self._has_scales = all(each.scale for each in self.inputs + self.outputs)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Pipeline:
        """Opens what `save` wrote. Its state is zeros."""
        return Pipeline(_core.Pipeline.load(os.fsencode(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file, by custom NAME.sfp, which has no state and no machine code."""
        self._handle.save(os.fsencode(path))

    def compile(self, *, name: str, target: Target, ram: int | None = None) -> Library:
        """As `sfjit compile`: one static library, with the constants inside."""
        return Library(self._handle.compile(os.fsencode(name), os.fsencode(target), ram))

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(Step(each.label, each.trace.signature().name, each.grid, Trace(each.trace))
                     for each in self._handle.steps())

    @property
    def state(self) -> tuple[Buffer, ...]:
        """The buffers themselves, flat, as the last call left them."""
        return tuple(map(Buffer, self._handle.state()))

    @property
    def arena_bytes(self) -> int:
        """The memory that its temporaries share."""
        return self._handle.arena_bytes

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        return self.run(*inputs, **named).outputs

    def run(self, /, *inputs: Any, **named: Any) -> CallResult:
        """A call that gives its counters too."""
        given = (*inputs, *named.values())
        handles, counters, threads = self._handle.call(self._handles(inputs, named))
        results: list[Any]
        if any(not isinstance(each, Buffer) for each in given):
            single = all(map(is_single, given))
            results = [port._reals(each, single) for port, each in zip(self.outputs, handles)]
        else:
            sounds = [(each._sound, each._handle) for each in given]
            results = [Buffer(each, _core.sound_of_output(sounds, each)) for each in handles]
        outputs = (results[0] if self._returned == "one" else
                   tuple(results) if self._returned == "in_order" else
                   {port.name: result for port, result in zip(self.outputs, results)})
        return CallResult(outputs, counters, threads)

    def with_scales(self, scales: Mapping[str, Scale]) -> Pipeline:
        """The same steps, with a state of zeros, and with these scales on the ports so named."""
        return Pipeline(self._handle.with_scales({name: _core.Scale(*scale)
                                                  for name, scale in scales.items()}))

    def reset(self) -> None:
        """Sets the state to zeros."""
        self._handle.reset()

    def copy(self) -> Pipeline:
        """The same code, with a copy of the state, as for another stream or thread."""
        return Pipeline(self._handle.copy())

    def check(self, /, *inputs: Any, **named: Any) -> str | None:
        """The first step in which the backend and the interpreter differ, and how.

        This and the next four are for the next call, and leave the state as it is.
        """
        difference = self._handle.check(self._handles(inputs, named))
        return difference and Text(difference)

    def explain(self, /, *inputs: Any, **named: Any) -> str:
        """Each step's share of the time, and how the JIT runs it. With no inputs it takes zeros."""
        return Text(self._handle.explain(self._handles(inputs, named)))

    def time_steps(self, /, *inputs: Any, **named: Any) -> list[float]:
        """The times that `explain` shows, in seconds."""
        return self._handle.time_steps(self._handles(inputs, named))

    def events(self, /, *inputs: Any, **named: Any) -> PipelineEvents:
        """Each step's events, by line."""
        return self._handle.events(self._handles(inputs, named))

    def accuracy(self, /, *inputs: Any, **named: Any) -> PipelineAccuracy:
        """How far each step and output is from real arithmetic, with the policy off."""
        return self._handle.accuracy(self._handles(inputs, named))

    def prove(self, ranges: Ranges | None = None, /) -> PipelineProof:
        """Whether any number of calls from a reset can meet a hazard, on inputs within the ranges.

        They are given as in {"x": (-0.3, 0.3)}. An input with none may hold anything.
        """
        return self._handle.prove(exact_ranges({} if ranges is None else ranges))

    def _handles(self, inputs: tuple[Any, ...],
                 named: dict[str, Any]) -> list[tuple[str, _core.Buffer]]:
        return [*(("", self._handle_of(at, each)) for at, each in enumerate(inputs)),
                *((name, self._handle_of(name, each)) for name, each in named.items())]

    def _handle_of(self, which: int | str, value: object) -> _core.Buffer:
        if isinstance(value, Buffer):
            return value._handle
        if not self._has_scales:
            raise SFLaunchError(f"the inputs of {self.name!r} are buffers, and "
                                f"{which if isinstance(which, str) else 'one'} is "
                                f"{type(value).__name__}; sf.upload or sf.wrap makes one")
        for at, port in enumerate(self.inputs):
            if which in (at, port.name):
                return port._codes(value)
        return alloc(0)._handle  # the library says what is wrong with the call

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self._handle.to_bytes(), self.copy().state)

    def __repr__(self) -> str:
        def listed(ports: tuple[Port, ...]) -> str:
            return ", ".join(f"{each.name}: {each.dtype.name}{list(each.shape)}" for each in ports)

        count = len(self._handle.steps())
        return (f"<pipeline {self.name}({listed(self.inputs)}) -> {listed(self.outputs)}, "
                f"of {count} step{'' if count == 1 else 's'}>")


def unpickle(saved: bytes, state: tuple[Buffer, ...]) -> Pipeline:
    pipeline = Pipeline(_core.Pipeline.from_bytes(saved))
    for own, kept in zip(pipeline.state, state):
        own.codes[:] = kept.codes
    return pipeline

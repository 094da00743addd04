"""`kernel[grid]`, which waits for its arguments."""
from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from . import _core
from ._accuracy import AccuracyReport
from ._core import LaunchResult
from ._errors import SFLaunchError
from ._numbers import Exact, exact
from ._proofs import ProofReport, Ranges, exact_ranges
from ._reports import EventReport, Text
from ._traces import Trace

Size = SupportsIndex | Sequence[SupportsIndex]
Extent = Size | Callable[[dict[str, int]], Size]
Extents = Extent | tuple[Extent, Extent]


# A partial of `_core.launch` reaches the library with no Python code on the way.
class Launcher(functools.partial[LaunchResult]):
    """Call it to launch. Its methods take the same arguments, and leave the buffers as they are.

    An argument is a buffer, an integer, any other number as an sf16 scalar, or a constexpr.
    """

    __slots__ = ()

    def check(self, /, *arguments: Any, **named: Any) -> str | None:
        """The first element, counter or fault in which the backend and the interpreter differ."""
        difference = _core.check(*self.args, *arguments, **named)
        return difference and Text(difference)

    def explain(self, /, *arguments: Any, **named: Any) -> str:
        """How the JIT runs each line."""
        return Text(_core.explain(*self.args, *arguments, **named))

    def events(self, /, *arguments: Any, **named: Any) -> EventReport:
        """Each line's ranges, its events and wraps, and their first lanes."""
        return _core.events(*self.args, *arguments, **named)

    def accuracy(self, /, *arguments: Any, **named: Any) -> AccuracyReport:
        """How far each buffer and line is from real arithmetic, with the policy off."""
        return _core.accuracy(*self.args, *arguments, **named)

    def prove(self, ranges: Ranges, /, *arguments: Any, **named: Any) -> ProofReport:
        """Whether any data within the ranges, as in {"x": (-0.5, 0.5)}, can meet a hazard.

        Those are a saturation, div0, invalid, a wrap and a fault. A range is for an sf16 scalar,
        or for each element of a buffer. The other arguments keep their contents.
        """
        return _core.prove(exact_ranges(ranges), *self.args, *arguments, **named)

    def trace(self, /, *arguments: Any, **named: Any) -> Trace:
        """The kernel's IR. Nothing runs, so an autotuned kernel takes its first config."""
        return Trace(_core.trace(*self.args, *arguments, **named))

    def tune(self, /, *arguments: Any, **named: Any) -> Trace:
        """The IR that the launch would run, for which an autotuned kernel is tuned."""
        return Trace(_core.tune(*self.args, *arguments, **named))

    def __repr__(self) -> str:
        kernel, extents = self.args
        return f"<{kernel.name}[{extents!r}], not launched: call it with its arguments>"


def number_argument(parameters: Sequence[str], key: int | str, value: object) -> Exact:
    """For an argument of a type that the binding does not know."""
    number = exact(value)
    if number is not None:
        return number
    names = dict(enumerate(parameters))
    name = key if isinstance(key, str) else names.get(key, f"number {key + 1}")
    if isinstance(value, list | tuple) or hasattr(value, "__array__"):
        raise SFLaunchError(
            f"the argument {name!r} is a host array. Pass sf.upload(array) to copy and quantize "
            "its values, or sf.wrap(array) to borrow its int16 codes")
    raise SFLaunchError(f"the argument {name!r} must be a buffer, a number or a string, not "
                        f"{type(value).__name__}")

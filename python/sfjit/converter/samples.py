"""The user's samples and ranges, checked."""
from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._arrays import as_array
from .._errors import SFLaunchError
from .._places import refuse_at_users_line as refuse
from .graph import Array, Input


class Samples:
    """Calls, each a tuple of arrays. They are looked at one at a time, and never copied whole."""

    def __init__(self, calls: Any, like: Sequence[Input] | None = None,
                 names: Sequence[str] = ()) -> None:
        """If the inputs have names, a call may be a dict."""
        self._names = [each.name for each in like] if like else names
        if isinstance(calls, str | bytes | Mapping) or not np.iterable(calls):
            refuse("samples is a sequence of calls, each an array or a tuple of arrays, and not "
                   f"{type(calls).__name__}")
        self._calls = calls if isinstance(calls, Sequence | np.ndarray) else list(calls)
        if len(self._calls) == 0:
            refuse("there are no samples. They give the shapes and the ranges, so pass at least "
                   "one call's inputs")
        self.first = self._arrays(0)
        self.shapes = [each.shape for each in like or self.first]
        self.is_complex = [False] * len(self.shapes)
        for number in range(len(self)):
            self._check(number, self._arrays(number))

    def __len__(self) -> int:
        return len(self._calls)

    def __iter__(self) -> Iterator[tuple[Array, ...]]:
        return map(self._arrays, range(len(self)))

    def _arrays(self, number: int) -> tuple[Array, ...]:
        call = self._calls[number]
        if isinstance(call, Mapping) and self._names:
            if set(call) != set(self._names):
                refuse(f"the sample at index {number} has {', '.join(map(repr, call))}, and a call "
                       f"takes {', '.join(map(repr, self._names))}")
            call = tuple(call[name] for name in self._names)
        try:
            return tuple(map(as_array, call if isinstance(call, tuple) else (call,)))
        except SFLaunchError as error:
            refuse(f"the sample at index {number}: {error}")

    def _check(self, number: int, call: tuple[Array, ...]) -> None:
        sample = f"the sample at index {number}"
        if len(call) != len(self.shapes) or not call:
            refuse(f"{sample} has {len(call)} arrays, and a call takes {len(self.shapes) or 1}")
        for at, (array, shape) in enumerate(zip(call, self.shapes)):
            which = f"array {at} of {sample}" if len(call) > 1 else sample
            if array.dtype.kind not in "biufc":
                refuse(f"{which} holds {array.dtype}, and not numbers")
            if array.size == 0:
                refuse(f"{which} is empty")
            if array.shape != shape:
                refuse(f"{which} has the shape {array.shape}, and every call takes {shape}")
            if not np.isfinite(array).all():
                bad = int(np.argmin(np.isfinite(array)))
                refuse(f"{which} holds {'NaN' if np.isnan(array.flat[bad]) else 'infinity'} at "
                       f"index {bad}")
            self.is_complex[at] |= array.dtype.kind == "c"


def checked_ranges(ranges: Any, inputs: Sequence[Input]) -> dict[Input, tuple[float, float]]:
    """From {name: (low, high)}, from a pair or None for each input, or from one input's pair."""
    by_name = {node.name: node for node in inputs}
    if ranges is None:
        return {}
    if not isinstance(ranges, Mapping):
        given = list(ranges) if np.iterable(ranges) else []
        given = [given] if len(inputs) == 1 and len(given) == 2 else given
        if len(given) != len(inputs):
            refuse(f"ranges has a pair for each input, as in {{{inputs[0].name!r}: (-1, 1)}}")
        ranges = {name: pair for name, pair in zip(by_name, given) if pair is not None}
    checked = {}
    for name, pair in ranges.items():
        if name not in by_name:
            refuse(f"there is a range for {name!r}, and the inputs are {', '.join(by_name)}")
        try:
            low, high = map(float, pair)
        except (TypeError, ValueError):
            low = high = math.nan
        if not (low < high and 1e-100 < max(-low, high) < 1e100):
            refuse(f"the range of {name!r} is {pair!r}, and must be two finite numbers, low < high")
        checked[by_name[name]] = low, high
    return checked

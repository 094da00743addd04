"""A loop's body is traced once, so it must not hand state to the next trip from outside the carry.

If it changes anything that it also reads, that trip is rehearsed: it has to give the same ops, and
to leave the same state.
"""
from __future__ import annotations

import contextlib
from collections.abc import Callable
from numbers import Number
from types import FunctionType

from . import _core
from ._origins import Origin, origin_of, package_of
from ._places import users_frame
from ._reach import Reach


def is_alike(first: object, second: object, of_first_trip: set[int]) -> bool:
    """Each trip makes traced values and containers of its own. The latter have guards too."""
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(
            is_alike(a, b, of_first_trip) for a, b in zip(first, second))
    if isinstance(first, Number | str | bytes):
        return repr(first) == repr(second)
    return id(second) not in of_first_trip


def state_in(reach: Reach) -> tuple[object, ...]:
    return tuple(guard.expected for guard in reach.guards)


class OuterState:
    """What a body can reach before it is traced."""

    def __init__(self, body: object) -> None:
        self._body, self._package = body, package_of(users_frame().f_globals)
        self._before = self._reach()

    def _reach(self) -> Reach:
        def is_kernel_code(function: FunctionType) -> bool:
            module = function.__globals__
            return origin_of(module) is Origin.USER or package_of(module) == self._package

        return Reach(is_kernel_code, minds_counters=True).add(self._body)

    def find_carried(self, retraces_alike: Callable[[], bool]) -> str | None:
        """The name of what the body, now traced, hands on to its next trip."""
        changed = _core.first_change(tuple(self._before.guards))
        name = self._before.iterator if changed is None else self._before.guards[changed].name
        if name is None:
            return None
        first = self._reach()
        with contextlib.suppress(Exception):  # the first trip had none, so it is a difference too
            if retraces_alike():
                again = self._reach()
                if is_alike(state_in(first), state_in(again), first.handles):
                    return None
        return name

"""Predicates, labels and loops."""
from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _core
from ._jumps import Progress, progress, refuse_jump_from_predicate
from ._outer_state import OuterState
from ._places import here, refuse, this_thread
from ._values import Operand, Value, item, items, wrap


class predicate:
    """In a `with`: only lanes where the mask holds touch memory and count events."""

    def __init__(self, mask: Operand) -> None:
        self._builder, self._mask = here(), item(mask)
        self._entries: list[Progress | None] = []

    def __enter__(self) -> None:
        passes_all = self._builder.enter_predicate(self._mask)
        self._entries.append(None if passes_all else progress())

    def __exit__(self, kind: object, *raised: object) -> None:
        self._builder.leave_predicate()
        if (at_entry := self._entries.pop()) is not None and kind is None:
            refuse_jump_from_predicate(at_entry)


class label:
    """In a `with`: names a stretch of a kernel, or launches, in errors and reports."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            refuse(f"a label is a string, not {type(name).__name__}")
        self._name = name.encode(errors="replace")

    def __enter__(self) -> None:
        this_thread.labels += (_core.Label(self._name),)

    def __exit__(self, *raised: object) -> None:
        innermost, this_thread.labels = this_thread.labels[-1], this_thread.labels[:-1]
        innermost.close()


def is_several(carry: object) -> bool:
    return carry is None or isinstance(carry, tuple | list)


def flat(carry: Any) -> list[Any]:
    return items((carry or ()) if is_several(carry) else (carry,))


def fori_loop(lower: Operand, upper: Operand, body: Callable[[Value, Any], Any], init: Any) -> Any:
    """carry = body(i, carry) for i in lower..upper-1, traced once and kept as a loop.

    The carry is a value, a pointer, or a tuple of those, which may be a named one. None is the
    empty tuple.
    """
    builder = here()

    def carry_of(handles: list[Any]) -> Any:
        values = tuple(map(wrap, handles))
        if not is_several(init):
            return values[0]
        return init._make(values) if hasattr(init, "_make") else values

    def step(index: _core.Value, carry: list[Any]) -> list[Any]:
        result = body(Value(index), carry_of(carry))
        if is_several(result) != is_several(init):
            builder.fail(f"the loop carries {'a tuple' if is_several(init) else 'one value'}, but "
                         f"its body returns {'None' if result is None else type(result).__name__}")
        return flat(result)

    loop, outer_state = (item(lower), item(upper), step, flat(init)), OuterState(body)
    results = builder.loop(*loop)
    if (name := outer_state.find_carried(lambda: builder.retraces_alike(*loop))) is not None:
        builder.refuse_outer_state(f"'{name}'" if name else "its own state")
    return carry_of(results)

"""The policy, the backend and the twins, which belong to a thread or an asyncio task."""
from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import ContextDecorator
from contextvars import ContextVar
from typing import Any, Literal

from ._core import Settings

Action = Literal["raise", "warn", "ignore"]

# The innermost settings, and what this held before them. The binding reads it at each call.
scopes: ContextVar[tuple[Settings, Any] | None] = ContextVar("sfjit.scopes", default=None)


class Scope(ContextDecorator):
    """It keeps no state of its own, so threads may share one."""

    def __init__(self, change: Callable[[Settings], None]) -> None:
        change(Settings())  # to refuse a wrong name where it is written
        self._change = change

    def __enter__(self) -> None:
        settings = Settings()
        self._change(settings)
        scopes.set((settings, scopes.get()))

    def __exit__(self, *raised: object) -> None:
        if innermost := scopes.get():
            scopes.set(innermost[1])


def errstate(all: Action | None = None, over: Action | None = None, under: Action | None = None,
             divide: Action | None = None, invalid: Action | None = None) -> Scope:
    """In a `with` around launches and uploads: sets kinds of event to raise, warn or be ignored.

    By default all raise but `under`, which warns, and which applies only to host numbers. Events
    are counted whatever the policy. It also serves as a decorator.
    """
    actions = {"all": all, "over": over, "under": under, "divide": divide, "invalid": invalid}

    def change(settings: Settings) -> None:
        for kind, action in actions.items():
            if action is not None:
                settings.set_policy(kind, str(action))

    return Scope(change)


def backend(name: Literal["jit", "portable", "interp"] | None = None, *,
            threads: int | None = None) -> Scope:
    """In a `with` around launches: what runs them, and on how many threads at most.

    The defaults are "jit", and 0 for one thread on each core. It also serves as a decorator.
    """
    def change(settings: Settings) -> None:
        if name is not None:
            settings.set_backend(str(name))
        if threads is not None:
            settings.threads = operator.index(threads)

    return Scope(change)

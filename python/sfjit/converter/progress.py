"""Shows how far a slow conversion is, on one line of a terminal or a notebook."""
from __future__ import annotations

import sys
import time
from collections.abc import Callable

FIRST_AFTER, THEN_EVERY = 0.5, 0.1  # in seconds


class Progress:
    def __init__(self, title: str) -> None:
        self._title, self._next, self._width = title, time.monotonic() + FIRST_AFTER, 0
        self._is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())

    def stage(self, name: str) -> Callable[[float], None]:
        """Gives a function of the share that is done."""
        def show(done: float) -> None:
            if self._is_watched and time.monotonic() >= self._next:
                self._write(f"{self._title}: {name}, {done:.0%}")
                self._next = time.monotonic() + THEN_EVERY
        return show

    def _write(self, line: str) -> None:
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *raised: object) -> None:
        if self._width:
            self._write("")

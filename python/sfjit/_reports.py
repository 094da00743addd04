"""What launches and traces report."""
from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ._errors import Fault
from ._values import Scalar

Dim3 = tuple[int, int, int]


class Text(str):
    """A string that a prompt shows as it would print."""

    __slots__ = ()

    def __repr__(self) -> str:
        return self.rstrip("\n")


class Status(NamedTuple):
    """The events that the policy looks at. `exact` is true on the simulator."""

    saturated: int
    div0: int
    invalid: int
    exact: bool


class Timing(NamedTuple):
    """In seconds. `compile` is from traced IR to callable code, cached or not."""

    trace: float
    compile: float
    launch: float


class Occurrence(NamedTuple):
    """How often a line raised an event, and the first lane that did.

    `step` is the op itself, or for a reduction or a dot its "add" or "fma". The operands are that
    step's, and the result is the op's.
    """

    count: int  # type: ignore[assignment]
    program: Dim3
    lane: int
    op: str
    step: str
    operands: tuple[Scalar | int, ...]
    result: Scalar | int


class Call(NamedTuple):
    """Where a helper was called. A line's callers start with the innermost."""

    file: str
    line: int
    column: int


class Line(NamedTuple):
    """The ranges are those of the sf16 values and the ints that its live lanes gave or stored."""

    file: str
    number: int
    text: str | None
    callers: tuple[Call, ...]
    range: tuple[Scalar, Scalar] | None
    int_range: tuple[int, int] | None
    events: dict[str, Occurrence]
    wraps: Occurrence | None
    label: str


@dataclass(frozen=True, repr=False)
class Report:
    _table: str = field(compare=False)
    kernel: str
    label: str

    def __repr__(self) -> str:
        return self._table.rstrip("\n")


@dataclass(frozen=True, repr=False)
class EventReport(Report):
    """A launch's events by source line. It prints as a table."""

    lines: list[Line]
    fault: Fault | None

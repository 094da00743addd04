"""Whether a launch is safe for all data within some ranges. docs/proof.md says what is proved."""
from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ._buffers import Buffer
from ._errors import SFLaunchError
from ._numbers import Exact
from ._reports import Call, Report
from ._values import Scalar, host_number

Hazard = Literal["saturated", "div0", "invalid", "wrap", "fault"]
Ranges = Mapping[str, tuple[Any, Any]]


class Line(NamedTuple):
    """Its figures hold for all data within the ranges. It was not cleared of its `hazards`."""

    file: str
    number: int
    text: str | None
    callers: tuple[Call, ...]
    range: tuple[float, float] | None
    headroom_db: float | None
    bits: int | None
    hazards: tuple[Hazard, ...]
    label: str


class Counterexample(NamedTuple):
    """Data that met a hazard when they were run. `arguments` has each one that has a range."""

    hazard: Hazard
    line: Line
    arguments: dict[str, Buffer | Scalar]


@dataclass(frozen=True, repr=False)
class ProofReport(Report):
    """Each line's bounds. It prints as a table, and is true only for a proof.

    With neither a proof nor a counter-example, the kernel may still be safe. The verdict holds only
    for the given contents of the `fixed_buffers` and `fixed_scalars`, which have no range.

    If a kernel with feedback is not proved, its figures hold only up to the first hazard, and
    `proved_ranges` are the largest for which it is.
    """

    proved: bool
    lines: list[Line]
    counterexample: Counterexample | None
    fixed_buffers: tuple[str, ...]
    fixed_scalars: tuple[str, ...]
    is_up_to_first_hazard: bool
    proved_ranges: dict[str, tuple[float, float]]

    def __bool__(self) -> bool:
        return self.proved


def exact_ranges(ranges: Ranges) -> dict[str, tuple[Exact, Exact]]:
    if not isinstance(ranges, Mapping):
        raise SFLaunchError("prove takes the ranges first, as in prove({'x': (-0.5, 0.5)}, x, out)")
    return {str(name): exact_ends(name, ends) for name, ends in ranges.items()}


def exact_ends(name: str, ends: tuple[Any, Any]) -> tuple[Exact, Exact]:
    try:
        low, high = map(host_number, ends)
    except (TypeError, ValueError):
        low = high = None
    if low is None or high is None:
        raise SFLaunchError(f"the range of {name!r} must be two numbers, not {ends!r}")
    return low, high

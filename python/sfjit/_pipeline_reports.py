"""A pipeline's reports: a kernel's report for each step, up to one that faults."""
from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ._accuracy import AccuracyReport, Written
from ._buffers import Buffer
from ._proofs import Hazard, Line, ProofReport
from ._reports import EventReport


@dataclass(frozen=True, repr=False)
class PipelineReport:
    _tables: str = field(compare=False)
    pipeline: str

    def __repr__(self) -> str:
        return self._tables.rstrip("\n")


@dataclass(frozen=True, repr=False)
class PipelineEvents(PipelineReport):
    steps: list[EventReport]


@dataclass(frozen=True, repr=False)
class PipelineAccuracy(PipelineReport):
    """Each step starts from the twins that the earlier ones left."""

    steps: list[AccuracyReport]
    outputs: dict[str, Written]


class Counterexample(NamedTuple):
    """Calls from a reset that met a hazard. Each input has one more axis in front, for the calls.

    `step` is an index into the report's steps.
    """

    hazard: Hazard
    step: int
    line: Line
    calls: int
    inputs: dict[str, Buffer]


@dataclass(frozen=True, repr=False)
class PipelineProof(PipelineReport):
    """It is true only for a proof. Without one, `proved_ranges` are the largest that have one."""

    proved: bool
    steps: list[ProofReport]
    counterexample: Counterexample | None
    proved_ranges: dict[str, tuple[float, float]]

    def __bool__(self) -> bool:
        return self.proved

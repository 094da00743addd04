"""How far launches are from real arithmetic. docs/accuracy.md has the rules."""
from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from . import _core
from ._buffers import Buffer
from ._errors import Fault, SFLaunchError
from ._reports import Call, Report
from ._settings import Scope


class Written(NamedTuple):
    """Over the elements that were written. The errors are in codes, or ints.

    The figures are None if they are withheld, since some element has no certain twin.
    """

    elements: int
    snr_db: float | None
    max_error: float | None
    bias: float | None


class Line(NamedTuple):
    """A figure that does not apply is None.

    `own_snr_db` is the SNR that the line would have if all that it is given had no error. `range`
    is that of its sf16 results before clamping. If it saturates, it would fit when scaled by
    `scale`. Its figures are `withheld` if they depend on an op with no certain twin, and if that op
    is its own, `ambiguity` says why.
    """

    file: str
    number: int
    text: str | None
    callers: tuple[Call, ...]
    snr_db: float | None
    own_snr_db: float | None
    range: tuple[float, float] | None
    bits: int | None
    wraps: int
    saturated: int
    scale: float | None
    withheld: bool
    ambiguity: str | None
    has_int_coefficients: bool
    label: str


@dataclass(frozen=True, repr=False)
class AccuracyReport(Report):
    """A launch's error by buffer and by source line. It prints as a table.

    It took as exact the `exact_buffers`, which have no twins, and the lines' int coefficients.
    """

    buffers: dict[str, Written]
    lines: list[Line]
    worst_line: Line | None
    fault: Fault | None
    exact_buffers: tuple[str, ...]


class accuracy:
    """In a `with`: launches run as ever, and are also measured against real arithmetic.

    Buffers keep their twins from one launch to the next, starting from the floats that were
    uploaded inside the scope. It prints as a table, with a row for each buffer that each launch
    wrote. It may be entered again, and keeps alive the buffers that have twins.
    """

    def __init__(self) -> None:
        twins = self._twins = _core.Twins()
        self._scope = Scope(lambda settings: setattr(settings, "twins", twins))

    def __enter__(self) -> accuracy:
        self._scope.__enter__()
        return self

    def __exit__(self, *raised: object) -> None:
        self._scope.__exit__()

    @property
    def reports(self) -> list[AccuracyReport]:
        """Of each launch so far."""
        return self._twins.reports()

    def twin(self, buffer: Buffer) -> npt.NDArray[np.float64]:
        """The values that the buffer would hold if nothing had been rounded or clamped."""
        if not isinstance(buffer, Buffer):
            raise SFLaunchError(f"only a buffer has twins, not {type(buffer).__name__}")
        values = np.empty(buffer.shape)
        self._twins.download(buffer._handle, values)
        return values

    def __repr__(self) -> str:
        return str(self._twins).rstrip("\n")

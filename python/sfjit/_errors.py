"""What sfjit raises, and how it warns."""
from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._core import LaunchResult


class Fault(NamedTuple):
    """What stopped a launch. `offset` is the first offending one, and None for a division."""

    kind: str
    program: tuple[int, int, int]
    line: int
    offset: int | None


class SFError(Exception):
    """The base of sfjit's errors. An attribute that does not apply is None.

    `file`, `line` and `column` are the place in a kernel's source. `fault` is what stopped a
    launch, and `result` is a finished launch whose events the policy raised.
    """

    def __init__(self, message: str = "", *, file: str | None = None, line: int | None = None,
                 column: int | None = None, fault: Fault | None = None,
                 result: LaunchResult | None = None) -> None:
        super().__init__(message)
        self.file, self.line, self.column = file, line, column
        self.fault, self.result = fault, result


class SFCompileError(SFError):
    """A type, shape or lockstep error in a kernel."""


class SFAccuracyError(SFCompileError):
    """No formats meet the SNR that `convert` was asked for. Its place is the op that limits it."""

    best_snr_db: float


class SFLaunchError(SFError):
    """A broken limit, a wrong argument, or a refusal by the system. Nothing was launched."""


class SFDeviceError(SFError):
    """A fault in a running kernel, or a device that cannot run one."""


class SFNumericError(SFError):
    """An event that the policy raises: see `errstate`."""


class SFOverflowError(SFNumericError):
    """A result saturated, or a host number lies outside the sf16 range."""


class SFUnderflowError(SFNumericError):
    """A host number is too small for sf16."""


class SFZeroDivisionError(SFNumericError):
    """An sf16 value was divided by zero."""


class SFInvalidError(SFNumericError):
    """The root of a negative value, or a NaN from the host."""


class SFCancelledError(SFError):
    """Ctrl-C stopped the work, and the program's own handler raised nothing."""


class SFInputError(SFError):
    """A file of data cannot be read or written."""


class SFInternalError(SFError):
    """A bug in sfjit."""


class NoSuchAttribute(SFCompileError, AttributeError):
    """An error in the kernel, which `hasattr` can still ask about."""


class NoSuchResult(SFLaunchError, AttributeError):
    """Likewise for what a launch would have counted, had it run."""


class SFWarning(RuntimeWarning):
    """The category of all sfjit's warnings."""


def is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__package__")).partition(".")[0] == __package__


def end_at_users_line(error: SFError) -> None:
    """Cuts the package's own frames off the end of the traceback."""
    entry, last = error.__traceback__, None
    while entry:
        last = last if is_ours(entry.tb_frame) else entry
        entry = entry.tb_next
    if last:
        last.tb_next = None


def warn(message: str) -> None:
    """Blames the user's line, however deep in the package the warning arose."""
    level, frame = 1, sys._getframe()
    while frame.f_back and is_ours(frame):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SFWarning, stacklevel=level)

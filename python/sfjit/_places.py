"""Where in the user's source an op is written."""
from __future__ import annotations

import contextlib
import itertools
import linecache
import os
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple, NoReturn

from ._core import Buffer, Builder, Label, SourceFile
from ._errors import SFError, SFLaunchError, end_at_users_line

# Their code may stand between the user's and an op, as in `np.sum` of an array of traced values.
NOT_THE_USERS = {__package__, "numpy"}
COMPREHENSIONS = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"}

Position = tuple[int | None, int | None, int | None, int | None]


class File:
    """The text of a file, or as much of it as Python has."""

    @staticmethod
    def of_module(name: str, module: dict[str, Any]) -> File:
        linecache.checkcache(name)
        return File(name, linecache.getlines(name, module))

    def __init__(self, name: str, lines: list[str]) -> None:
        self.name, self.lines = name, lines
        self.text = "".join(self.lines)
        self._source = SourceFile(os.fsencode(name), self.text.encode(errors="replace"))

    def builder(self, line: int, offset: int) -> Builder:
        """Python counts a column in bytes from 0, and sfjit in characters from 1."""
        if 0 < line <= len(self.lines):
            before = self.lines[line - 1].encode(errors="replace")[:offset]
            offset = len(before.decode(errors="ignore"))
        return Builder(self._source, line, offset + 1)


class Place(NamedTuple):
    """An expression of the user's, kept for ops that are traced later on its behalf."""

    file: File
    line: int
    offset: int

    def builder(self) -> Builder:
        return self.file.builder(self.line, self.offset)

    @property
    def text(self) -> str:
        lines = self.file.lines
        return lines[self.line - 1].strip() if 0 < self.line <= len(lines) else ""


class Sources:
    """What one trace has looked up. The next starts afresh, since a file may have been edited."""

    def __init__(self, entry: FrameType | None = None) -> None:
        """`entry` is the frame that calls the kernel's function."""
        self.entry = entry
        self._files: dict[str, File] = {}
        self._positions: dict[int, tuple[CodeType, list[Position]]] = {}
        self._builders: dict[tuple[Builder | None, int, int], Builder] = {}

    def file(self, code: CodeType, module: dict[str, Any]) -> File:
        if code.co_filename not in self._files:
            self._files[code.co_filename] = File.of_module(code.co_filename, module)
        return self._files[code.co_filename]

    def builder(self, frame: FrameType) -> Builder:
        """At the frame's expression, inside the calls that led to it."""
        builder: Builder | None = None
        for each in reversed([frame, *self._calls_of(frame)]):
            key = builder, id(each.f_code), each.f_lasti
            if key not in self._builders:
                place = self.place_of(each).builder()
                self._builders[key] = place.called_at(builder) if builder else place
            builder = self._builders[key]
        assert builder
        return builder

    def _calls_of(self, frame: FrameType) -> Iterator[FrameType]:
        """A loop's body and a comprehension are part of the function that they stand in."""
        while frame.f_back and frame.f_back is not self.entry:
            callee, frame = frame, frame.f_back
            if is_users(callee) and is_users(frame) and callee.f_code.co_name not in COMPREHENSIONS:
                yield frame

    def place_of(self, frame: FrameType) -> Place:
        code = frame.f_code
        if id(code) not in self._positions:
            self._positions[id(code)] = code, list(code.co_positions())
        line, _, offset, _ = self._positions[id(code)][1][frame.f_lasti // 2]
        return Place(self.file(code, frame.f_globals), line or 0, offset or 0)


class ThisThread(threading.local):
    sources: Sources | None = None  # while it traces a kernel
    pinned: Builder | None = None  # see `placed_at`
    labels: tuple[Label, ...] = ()
    # While it records: each buffer whose memory NumPy was given, and whether that is still held.
    lent: list[tuple[Callable[[], object], Buffer]] | None = None


this_thread = ThisThread()


class Tracing:
    """Around a kernel's function. `contextmanager` would write to the exceptions that pass."""

    def __enter__(self) -> None:
        self._outer, this_thread.sources = this_thread.sources, Sources(sys._getframe(1))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        this_thread.sources = self._outer
        if isinstance(error, SFError):
            end_at_users_line(error)


def file_of(code: CodeType, module: dict[str, Any]) -> File:
    return (this_thread.sources or Sources()).file(code, module)


def is_users(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] not in NOT_THE_USERS


def users_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back and not is_users(frame):
        frame = frame.f_back
    return frame


def traced_frames() -> Iterator[FrameType]:
    """The user's that are running in the kernel, the innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame and this_thread.sources and frame is not this_thread.sources.entry:
        if is_users(frame):
            yield frame
        frame = frame.f_back


def here() -> Builder:
    """A builder at the start of the expression that the user's code is evaluating."""
    if this_thread.pinned:
        return this_thread.pinned
    frame = users_frame()
    if sources := this_thread.sources:
        return sources.builder(frame)
    # Outside a kernel, the traceback will show the text.
    code = frame.f_code
    line, _, offset, _ = next(itertools.islice(code.co_positions(), frame.f_lasti // 2, None))
    return Builder(SourceFile(os.fsencode(code.co_filename), b""), line or 0, (offset or 0) + 1)


@contextlib.contextmanager
def placed_at(place: Place) -> Iterator[None]:
    """Within it, that is the place of every op."""
    outer, this_thread.pinned = this_thread.pinned, place.builder()
    try:
        yield
    finally:
        this_thread.pinned = outer


def refuse_at_users_line(cause: str) -> NoReturn:
    """A wrong argument of the call that the user's code is making."""
    place = Sources().place_of(users_frame())
    raise SFLaunchError(f"{place.file.name}:{place.line}: {cause}", file=place.file.name,
                        line=place.line)


def refuse(cause: str) -> NoReturn:
    """For what a kernel and its host can both get wrong."""
    if this_thread.sources:
        here().fail(cause)
    raise SFLaunchError(cause)

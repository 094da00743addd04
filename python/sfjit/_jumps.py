"""A predicate masks ops, and not Python's control flow.

So a jump out of a predicate's block would skip the code after it for every lane. docs/language.md
has the rule, and test/lang/jumps.txt the cases that src/lang/predicated_jump.cpp must agree on.
"""
from __future__ import annotations

import functools
from types import CodeType, FrameType

from ._flow import Flow, Jump
from ._places import file_of, traced_frames

Progress = dict[FrameType, int]


@functools.lru_cache(maxsize=1024)
def skipping_jumps(code: CodeType) -> list[tuple[range, Jump]]:
    return list(Flow(code).skipping_jumps()) if code.co_exceptiontable else []


def progress() -> Progress:
    """Where each function of the kernel is."""
    return {frame: frame.f_lasti for frame in traced_frames()}


def refuse_jump_from_predicate(at_entry: Progress) -> None:
    """For one that is ending. The `with` may be a caller's, of a context manager around it."""
    for frame in traced_frames():
        if frame.f_lasti == at_entry.get(frame):
            return
        for offsets, (kind, position) in skipping_jumps(frame.f_code):
            if frame.f_lasti in offsets:
                file = file_of(frame.f_code, frame.f_globals)
                file.builder(position.lineno or 0, position.col_offset or 0).refuse_jump(kind)

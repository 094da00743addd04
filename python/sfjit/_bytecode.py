"""A function's bytecode as steps, in one form for every version of Python.

Source text may be missing or edited, but a running function always has its bytecode.
"""
from __future__ import annotations

import bisect
import dis
import re
from types import CodeType
from typing import Any, NamedTuple

# Each version has its own ways to join and to specialise these.
PARTS = re.compile(r"(?:LOAD|STORE)_FAST")
SPELLINGS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_SMALL_INT": "LOAD_CONST", "LOAD_NAME": "LOAD_GLOBAL",
             "LOAD_FROM_DICT_OR_GLOBALS": "LOAD_GLOBAL", "LOAD_CLASSDEREF": "LOAD_DEREF",
             "LOAD_FROM_DICT_OR_DEREF": "LOAD_DEREF", "STORE_NAME": "STORE_GLOBAL",
             "JUMP_FORWARD": "JUMP", "JUMP_BACKWARD": "JUMP", "JUMP_BACKWARD_NO_INTERRUPT": "JUMP"}
IGNORED = {"EXTENDED_ARG", "PRECALL", "PUSH_NULL", "NOT_TAKEN", "TO_BOOL"}
JUMPS = {*dis.hasjrel, *dis.hasjabs}


class Step(NamedTuple):
    op: str
    value: Any  # a name, a constant or a count
    offset: int
    position: dis.Positions
    target: int | None = None  # an offset


def steps_of(code: CodeType) -> list[Step]:
    steps = []
    for each in dis.get_instructions(code):
        op, value = SPELLINGS.get(each.opname, each.opname), each.argval
        place = each.offset, each.positions or dis.Positions()
        if each.opcode in JUMPS:
            steps.append(Step(re.sub("_FORWARD|_BACKWARD", "", op), None, *place, value))
        elif parts := PARTS.findall(op):
            names = value if len(parts) > 1 else [value]
            steps += [Step(part, name, *place) for part, name in zip(parts, names)]
        elif op == "RETURN_CONST":
            steps += [Step("LOAD_CONST", value, *place), Step("RETURN_VALUE", None, *place)]
        elif op == "BINARY_OP" and each.argrepr == "[]":
            steps.append(Step("BINARY_SUBSCR", None, *place))
        elif op not in IGNORED:
            steps.append(Step(op, value, *place))
    return steps


def index_at(steps: list[Step], offset: int) -> int:
    """Of the first step at the offset, or after it."""
    return bisect.bisect_left(steps, offset, key=lambda step: step.offset)

"""The names that a function's code reads, each with the attributes and keys that follow it."""
from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

from ._bytecode import Step, steps_of


class Key(NamedTuple):
    text: str


# `a.b["c"]` is the path ("b", Key("c")) from `a`. An empty path may read all of a value.
Path = tuple[str | Key, ...]
Paths = defaultdict[str, dict[Path, None]]  # by name, each in order and once

LENGTH = "__len__"
# Of a variable that is only read to be counted up, as in `calls += 1`.
COUNTED = "+="


class Import(NamedTuple):
    module: str
    level: int
    path: Path


@dataclass
class Names:
    """Of a function and those that are nested in it."""

    globals: Paths = field(default_factory=lambda: defaultdict(dict))
    cells: Paths = field(default_factory=lambda: defaultdict(dict))
    locals: Paths = field(default_factory=lambda: defaultdict(dict))
    imports: list[Import] = field(default_factory=list)


def path_after(steps: list[Step], at: int) -> Path:
    """From the value that a step loads."""
    ops = [step.op for step in steps[at + 1:at + 4]]
    if ops[:2] == ["LOAD_CONST", "BINARY_OP"] and ops[2].startswith("STORE_"):
        if steps[at + 3].value == steps[at].value:
            return (COUNTED,)
    if at > 0 and steps[at - 1][:2] == ("LOAD_GLOBAL", "len") and steps[at + 1][:2] == ("CALL", 1):
        return (LENGTH,)
    path: list[str | Key] = []
    while True:
        step, following = steps[at + 1], steps[min(at + 2, len(steps) - 1)]
        if step.op == "STORE_ATTR":
            return (*path, step.value)
        if step[:2] == ("COPY", 1) and following.op == "LOAD_ATTR":  # as in `a.b += 1`
            return (*path, following.value)
        if step.op == "LOAD_ATTR":
            path.append(step.value)
        elif (step.op, type(step.value), following.op) == ("LOAD_CONST", str, "BINARY_SUBSCR"):
            path.append(Key(step.value))
            at += 1
        else:
            return tuple(path)
        at += 1


def imports_at(steps: list[Step], at: int) -> Iterator[Import]:
    level, members = steps[at - 2].value, steps[at - 1].value
    for member in members or [None]:
        yield Import(steps[at].value, level, (member,) if member not in (None, "*") else ())


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    names = Names()
    scopes = {"LOAD_GLOBAL": names.globals, "LOAD_DEREF": names.cells, "LOAD_FAST": names.locals}
    for each in codes_in(code):
        steps, cells = steps_of(each), {*each.co_cellvars, *each.co_freevars}
        for at, step in enumerate(steps):
            if step.op == "IMPORT_NAME":
                names.imports += imports_at(steps, at)
            elif step.op in scopes and not (step.op == "LOAD_FAST" and step.value in cells):
                scopes[step.op][step.value][path_after(steps, at)] = None
    return names

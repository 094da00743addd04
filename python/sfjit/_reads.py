"""The globals and closure variables that a kernel's function reads.

A trace holds their values, so it is made again once one of them has been assigned to. Each launch
compares them, by identity, in python/binding/launches.cpp.
"""
from __future__ import annotations

import dis
import functools
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

Scope = dict[str, Any] | CellType
GONE = object()


def value_in(scope: Scope, name: str) -> object:
    if isinstance(scope, dict):
        return scope.get(name, GONE)
    try:
        return scope.cell_contents
    except ValueError:
        return GONE


class Read(NamedTuple):
    scope: Scope
    name: str
    value: object

    def has_changed(self) -> bool:
        """A number or a string that was assigned again has not."""
        now = value_in(self.scope, self.name)
        is_plain = {type(now), type(self.value)} in ({int}, {float}, {str})
        return now is not self.value and not (is_plain and now == self.value)

    def renewed(self) -> Read:
        return self._replace(value=value_in(self.scope, self.name))


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from instructions(inner)


def variables_of(function: FunctionType) -> Iterator[tuple[Scope, str, bool]]:
    """Those from outside it, each with whether it assigns to that."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    for op in instructions(function.__code__):
        if op.opname in ("LOAD_GLOBAL", "STORE_GLOBAL"):
            yield function.__globals__, op.argval, op.opname == "STORE_GLOBAL"
        elif op.opname in ("LOAD_DEREF", "STORE_DEREF") and op.argval in cells:
            yield cells[op.argval], op.argval, op.opname == "STORE_DEREF"


def functions_behind(value: object) -> Iterator[FunctionType]:
    """Those that a call of it runs, through kernels, decorators, methods and partials."""
    if isinstance(value, FunctionType):
        yield value
    if isinstance(value, MethodType):
        yield from functions_behind(value.__func__)
    elif isinstance(value, functools.partial):
        yield from functions_behind(value.func)
    elif callable(value) and (inner := getattr(value, "__dict__", {}).get("__wrapped__")):
        yield from functions_behind(inner)


def reads_of(kernel: object) -> tuple[Read, ...]:
    """With those of the functions of its own module that it names, and so on.

    A variable that they assign to themselves, such as a count of traces, is left out.
    """
    functions = list(functions_behind(kernel))
    modules = {id(function.__globals__) for function in functions}
    reads: dict[tuple[int, str], Read] = {}
    assigned = set()
    for function in functions:  # which grows meanwhile
        for scope, name, is_assigned in variables_of(function):
            if is_assigned:
                assigned.add((id(scope), name))
            elif (value := value_in(scope, name)) is not GONE:
                reads[id(scope), name] = Read(scope, name, value)
                functions += [each for each in functions_behind(value)
                              if id(each.__globals__) in modules and each not in functions]
    return tuple(read for key, read in reads.items() if key not in assigned)

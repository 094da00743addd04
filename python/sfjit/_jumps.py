"""A predicate masks ops, and not Python's control flow.

So a bare `return`, a `break` or a `continue` that stands directly in a predicate's block would skip
code for every lane. A running function cannot see that, but its source shows it.
"""
from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from types import CodeType

from ._places import file_of, users_frame

JUMPS = frozenset({"return", "break", "continue"})


def kind_of(statement: ast.stmt) -> str:
    """Such as "pass" or "break". A `return` of a value is no "return"."""
    if isinstance(statement, ast.Return) and statement.value:
        return "return" if getattr(statement.value, "value", ...) is None else "result"
    return type(statement).__name__.lower()


def final_jump(block: list[ast.stmt]) -> ast.stmt | None:
    """The one that the block always ends in, whatever a host `if` decides."""
    for statement in block:
        if kind_of(statement) in JUMPS:
            return statement
        if isinstance(statement, ast.With) and (inner := final_jump(statement.body)):
            return inner
    return None


def skipping_jumps(block: list[ast.stmt],
                   skipping: frozenset[str]) -> Iterator[tuple[ast.With, ast.stmt]]:
    """`skipping` has the kinds of jump that would skip code from the end of the block."""
    for statement in reversed(block):
        if isinstance(statement, ast.With):
            if (jump := final_jump(statement.body)) and kind_of(jump) in skipping:
                yield statement, jump
        if isinstance(statement, ast.FunctionDef):
            yield from skipping_jumps(statement.body, frozenset())
        elif isinstance(statement, ast.For | ast.While):
            yield from skipping_jumps(statement.body, JUMPS - {"continue"})
            yield from skipping_jumps(statement.orelse, skipping)
        else:
            for part in ("body", "orelse"):
                yield from skipping_jumps(getattr(statement, part, []), skipping)
        if kind_of(statement) != "pass":
            skipping = JUMPS - {kind_of(statement)}


@functools.lru_cache(maxsize=16)
def skipping_jumps_by_line(code: CodeType, text: str) -> dict[int, ast.stmt]:
    """By each line of the head of the `with`."""
    lines = text.split("\n")
    own_lines = {lines[at - 1] for _, _, at in code.co_lines() if at and at <= len(lines)}
    if not any(jump in line for line in own_lines for jump in JUMPS):  # so most need no parsing
        return {}
    try:
        tree = ast.parse(text)
    except SyntaxError:  # the file has been edited since it was imported
        return {}
    return {line: jump for statement, jump in skipping_jumps(tree.body, frozenset())
            for line in range(statement.lineno,
                              (statement.items[-1].context_expr.end_lineno or 0) + 1)}


def refuse_jump_from_predicate() -> None:
    """For the `with` that is being entered."""
    frame = users_frame()
    file = file_of(frame.f_code, frame.f_globals)
    if jump := skipping_jumps_by_line(frame.f_code, file.text).get(frame.f_lineno):
        file.builder(jump.lineno, jump.col_offset).refuse_jump(kind_of(jump))

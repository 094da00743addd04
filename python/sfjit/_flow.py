"""Which ways out of a function's `with` statements skip code.

The compiler calls `__exit__` from a site of its own for each way out of the block. It also has a
path for an exception that `__exit__` swallows, which always leads to the code after the block. A
site skips code if what follows it differs from that.
"""
from __future__ import annotations

import dis
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from ._bytecode import Step, index_at, steps_of

# These only tidy the stack on the way out.
TIDYING = {"NOP", "POP_TOP", "SWAP", "POP_EXCEPT", "POP_ITER", "END_FOR"}
ENDS = {"RETURN_VALUE", "RAISE_VARARGS", "RERAISE"}
OPPOSITES = {"POP_JUMP_IF_TRUE": "POP_JUMP_IF_FALSE", "POP_JUMP_IF_NOT_NONE": "POP_JUMP_IF_NONE"}
EXIT_STEPS = 4  # three times None, and the call


class Jump(NamedTuple):
    kind: str  # "return", "return VALUE", "break" or "continue"
    position: dis.Positions


class Flow:
    def __init__(self, code: CodeType) -> None:
        self._steps = steps = steps_of(code)
        self._entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
        # A `with` is known by its position. One in a `finally` is compiled more than once.
        self._handlers: dict[dis.Positions, list[int]] = defaultdict(list)
        for at, step in enumerate(steps):
            if step.op == "WITH_EXCEPT_START":
                self._handlers[step.position].append(at)
        self._sites = {at for at in range(len(steps) - EXIT_STEPS) if self._is_site(at)}

    def skipping_jumps(self) -> Iterator[tuple[range, Jump]]:
        """Each with the offsets of its call of `__exit__`."""
        for position, handlers in self._handlers.items():
            sites = {at for at in self._sites if self._steps[at].position == position}
            ends = [self._after_block(handler) for handler in handlers]
            skipping = {site for site in sites
                        if not any(self._is_equivalent(site, end) for end in ends)}
            # A bare jump that the host may or may not take is the host's own choice.
            is_choice = bool(skipping) and any(
                self._reached(handler, sites) - skipping for handler in handlers)
            for site in skipping:
                if (jump := self._jump_at(site)).kind == "return VALUE" or not is_choice:
                    first, after = self._steps[site], self._steps[site + EXIT_STEPS]
                    yield range(first.offset, after.offset), jump

    def _is_site(self, at: int) -> bool:
        *nones, call = self._steps[at:at + EXIT_STEPS]
        return (call.op == "CALL" and call.position in self._handlers and all(
            step[:2] == ("LOAD_CONST", None) and step.position == call.position for step in nones))

    def _successors(self, at: int) -> list[int]:
        step = self._steps[at]
        if step.target is None:
            return [] if step.op in ENDS else [at + 1]
        target = index_at(self._steps, step.target)
        if step.op == "JUMP":
            return [target]
        return [target, at + 1] if step.op in OPPOSITES else [at + 1, target]

    def _after_block(self, handler: int) -> int:
        test = next(step for step in self._steps[handler:] if step.target is not None)
        return index_at(self._steps, test.target or 0)

    def _reached(self, handler: int, sites: set[int]) -> set[int]:
        """The sites that the block can come to with no exception."""
        starts = [entry.start for entry in self._entries
                  if index_at(self._steps, entry.target) == handler - 1]
        pending, seen = [index_at(self._steps, min(starts))] if starts else [], set()
        while pending:
            if (at := pending.pop()) not in seen:
                seen.add(at)
                pending += [] if at in sites else self._successors(at)
        return seen & sites

    def _next_action(self, at: int) -> int:
        for _ in self._steps:  # an empty loop has none
            if at in self._sites:
                at += EXIT_STEPS
            elif self._steps[at].op in TIDYING or self._steps[at].op == "JUMP":
                at, = self._successors(at)
            elif self._clears_exception(at):
                at += 3
            else:
                break
        return at

    def _clears_exception(self, at: int) -> bool:
        """As at the end of `except Error as name:`."""
        return [step.op for step in self._steps[at:at + 3]] in (
            ["LOAD_CONST", f"STORE_{kind}", f"DELETE_{kind}"] for kind in ("FAST", "DEREF"))

    def _returns_constant(self, at: int) -> bool:
        return (self._steps[at].op == "LOAD_CONST"
                and self._steps[self._next_action(at + 1)].op == "RETURN_VALUE")

    def _is_equivalent(self, site: int, end: int) -> bool:
        """Whether the same happens from both on, but for what the jump itself returns."""
        def action(step: Step) -> tuple[str, str]:
            return OPPOSITES.get(step.op, step.op), repr(step.value)

        pending, seen = [(site, end)], set()
        while pending:
            ours, usual = pair = tuple(map(self._next_action, pending.pop()))
            if ours == usual or pair in seen:
                continue
            seen.add(pair)
            returns = self._steps[ours].op == "RETURN_VALUE" or self._returns_constant(ours)
            if returns and self._returns_constant(usual) and self._steps[usual].value is None:
                continue
            if action(self._steps[ours]) != action(self._steps[usual]):
                return False
            pending += zip(self._successors(ours), self._successors(usual))
        return True

    def _jump_at(self, site: int) -> Jump:
        """A jump leaves no instruction of its own, but for a NOP if it has a line to itself."""
        before = site - 1
        while (op := self._steps[before].op) != "NOP" and (op in TIDYING or op == "CALL"):
            if op == "CALL" and before - EXIT_STEPS + 1 not in self._sites:
                break
            before -= EXIT_STEPS if op == "CALL" else 1
        last, after = self._steps[before], self._next_action(site)
        position = last.position if last.position.lineno else self._steps[site].position
        first = self._steps[after]
        returns = self._returns_constant(after) and (first.position.lineno or 0) <= max(
            position.lineno or 0, self._steps[site].position.lineno or 0)
        if self._steps[site - 1].op == "SWAP" or (returns and first.value is not None):
            return Jump("return VALUE", position)
        width = (position.end_col_offset or 0) - (position.col_offset or 0)
        keywords = {len(word): word for word in ("return", "break", "continue")}
        if last.op == "NOP" and width in keywords:
            return Jump(keywords[width], position)
        return Jump("return" if returns else "continue" if after < site else "break", position)

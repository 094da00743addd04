"""From a graph and a plan to kernels."""
from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _language as sf
from .._buffers import Buffer, alloc
from .._control import label
from .._dtypes import DType, int16, int32, int64, sf16
from .._places import placed_at
from .addresses import Addresses, flat_offsets
from .budget import Plan
from .fixed import Fixed, log2_up
from .formats import NARROW, Format, input_scale
from .fusion import Fusion, Group
from .graph import Array, Constant, Graph, Input, Loop, Node, Refusal, Shape
from .launches import Launch, make_kernel
from .limits import Limits
from .memory import Slot, Source, Stored, live
from .ops.feedback import Advanced, Kept, Recalled
from .ops.shapes import Assembled, Delayed, Output, View
from .step import Step

Body = Callable[[Step], None]


@dataclass
class Probe:
    """Where a kernel leaves a value that is otherwise only in registers: for each part, its ints
    and its exponents."""

    slot: Slot
    parts: list[Fixed]

    def reals(self, buffers: dict[Slot, Buffer]) -> Array:
        parts = [np.ldexp(ints * part.scale, -np.minimum(exponents, 2000))
                 for part, (ints, exponents) in zip(self.parts, buffers[self.slot].codes)]
        return np.asarray(parts[0] if len(parts) == 1 else parts[0] + 1j * parts[1])


class Lowering:
    """With `probes`, the kernels do the same arithmetic, but leave every value to be looked at,
    and label their ops by each node's number."""

    def __init__(self, graph: Graph, fusion: Fusion, limits: Limits, plan: Plan,
                 progress: Callable[[float], None], probes: bool = False) -> None:
        self.graph, self.limits, self.plan = graph, limits, plan
        self.launches: list[Launch] = []
        self.stored: dict[Node, Stored] = {}
        self.probes: dict[Node, Probe] | None = {} if probes else None
        self.worst: dict[Node, float] = {}
        self.bits: dict[Node, int] = {}
        self._constants: dict[tuple[str, bytes], Slot] = {}
        self._states: dict[Node, Slot] = {}
        self._sources: dict[Node, Source] = {}

        self._loop: Loop | None = None  # of the node at hand

        numbered = enumerate(fusion.groups.items(), 1)
        for self._loop, stretch in itertools.groupby(numbered, lambda each: each[1][0].loop):
            first = len(self.launches)
            for done, (node, groups) in stretch:
                self._store(node, plan.formats.get(fusion.twins.get(node, node), NARROW), groups)
                progress(done / len(fusion.groups))
            if self._loop:
                self.launches[first:] = [replace(launch, trip=(trip,))
                                         for trip in range(self._loop.trips)
                                         for launch in self.launches[first:]]

    def _slot(self, node: Node, form: Format) -> Slot:
        if isinstance(node, Advanced):
            return self.stored[node.start].slot
        if isinstance(node, Kept):
            return self._states[node.start]
        is_port = isinstance(node, Input | Output)
        parts = (2,) if node.is_complex or form.low_bits else ()
        margin = node.margin if isinstance(node, Delayed) else 0
        return Slot("input" if isinstance(node, Input) else "temporary",
                    node.port_shape + parts if is_port else (node.size + margin, *parts),
                    {15: sf16 if is_port else int16, 31: int32}.get(
                        form.bits - form.low_bits, int64))

    def _store(self, node: Node, form: Format, groups: list[Group]) -> None:
        stored = self.stored[node] = Stored(node, form, self._slot(node, form))
        if isinstance(node, Input):
            stored.scale, stored.bound = input_scale(node, form, self.limits), 2**form.bits - 1
            self.worst[node] = stored.scale * stored.bound
        elif isinstance(node, Assembled):
            self._assemble(node, groups)
        else:
            self._compute(groups[0], Addresses.dense(node.shape))

    def constant(self, ints: Array, dtype: DType) -> Slot:
        return self._constants.setdefault((dtype.name, ints.tobytes()),
                                          Slot("constant", (ints.size,), dtype, ints.ravel()))

    def state(self, node: Node, shape: Shape, dtype: DType) -> Slot:
        return self._states.setdefault(node, Slot("state", shape, dtype))

    def source(self, node: Node) -> Source:
        if node not in self._sources:
            self._sources[node] = (self.source(node.operands[0]).through(node)
                                   if isinstance(node, View) else self.stored[node].source())
        return self._sources[node]

    @contextlib.contextmanager
    def _tracing(self, node: Node) -> Iterator[None]:
        with placed_at(node.op.place), contextlib.ExitStack() as scopes:
            if self.probes is not None:
                scopes.enter_context(label(str(node.number)))
            try:
                yield
            except Refusal as refusal:
                node.op.fail(str(refusal))

    def _rehearse(self, node: Node, body: Body) -> tuple[Shape, list[Slot]]:
        """Traces the body on stand-ins, to learn its grid and the memory that it takes."""
        stand_ins: dict[Slot, Any] = {}
        kinds: dict[DType, Any] = {}
        step = Step(self, lambda slot: stand_ins.setdefault(slot, kinds[slot.dtype]),
                    [0] * bool(self._loop))

        def rehearsal(*pointers: Any) -> None:
            kinds.update({each.dtype: each for each in pointers})
            with self._tracing(node):
                body(step)

        examples = [alloc(1, dtype) for dtype in (sf16, int16, int32, int64)]
        make_kernel("rehearsal", len(examples), rehearsal)[1].trace(*examples)
        return step.grid, list(stand_ins)

    def _launch(self, node: Node, body: Body) -> None:
        grid, slots = self._rehearse(node, body)

        def traced(*arguments: Any) -> None:
            with self._tracing(node):
                body(Step(self, dict(zip(slots, arguments)).__getitem__, arguments[len(slots):]))

        kernel = make_kernel(node.op.name, len(slots) + bool(self._loop), traced)
        self.launches.append(Launch(node.op, kernel, grid, slots))

    def _evaluate(self, step: Step, group: Group) -> list[Fixed]:
        """Gives the parts of the group's result, at one scale."""
        def lower(node: Node) -> None:
            with self._tracing(node):
                value = node.lower(step)
            parts = step.values[node] = value if isinstance(value, list) else [value]
            self.worst[node] = max(each.worst for each in parts)
            self.bits[node] = max(each.bits for each in parts)
            if self.probes is not None and node not in self.stored:
                self._probe(step, node, self.probes)

        if group.opener:
            form = self.stored[group.target].format
            step.goal = form.finest_scale(self.limits, group.target)
            step.only_clamps = form.is_uniform and group.only_clamps()
            lower(group.opener)
        else:
            step.tile(group.result.shape)
        # Under the mask, a row's exponent would become one for each lane.
        members = {group.opener, *group.nodes}
        for node in [group.result, *(each for user in group.nodes for each in user.operands)]:
            if not (node in members or node in step.values or isinstance(node, Constant)):
                step.values[node] = self.source(node).load(step)
        with live(step.mask):
            for node in group.nodes:
                lower(node)
            return step.parts(group.result, self.stored[group.target].format.bits > 15)

    def _probe(self, step: Step, node: Node, probes: dict[Node, Probe]) -> None:
        parts = step.values[node]
        slot = probes[node].slot if node in probes else Slot(
            "temporary", (len(parts), 2, *node.shape), int64)
        probes[node] = Probe(slot, [replace(each, ints=None, exponents=()) for each in parts])
        offset, _ = step.locate(Addresses.dense(node.shape), step.index)
        for at, ints in enumerate(each for part in parts for each in (part.ints, part.exponent)):
            sf.store(step.pointer(slot) + (offset + at * node.size), ints, step.mask)

    def _compute(self, group: Group, addresses: Addresses) -> None:
        stored = self.stored[group.target]

        def body(step: Step) -> None:
            parts = self._evaluate(step, group)
            with self._tracing(group.target):
                stored.store(step, parts, addresses)

        # An output's copy is no op of its own.
        own = [each for each in group.nodes if not isinstance(each, Output)]
        self._launch(group.opener or (own[-1] if own else group.target), body)

    def _assemble(self, node: Assembled, groups: list[Group]) -> None:
        stored = self.stored[node]
        pieces = list(zip(groups, node.places()))
        variables = [piece for piece in pieces if not isinstance(piece[0].result, Constant)]
        if node.fed_by:  # its readers are traced before its value is
            stored.bound = 2**stored.format.bits
            stored.scale = stored.format.finest_scale(self.limits, node)
        elif isinstance(node, Kept | Advanced):
            stored.scale, stored.bound = self.stored[node.start].scale, 2**stored.format.bits
        elif not node.has_one_source():
            self._share_scale(node, [group for group, _ in variables])
        for group, addresses in variables:
            self._compute(group, addresses)
        for group, addresses in pieces:
            # A temporary starts as zeros.
            if isinstance(group.result, Constant) and group.result.value.any():
                self._fill(stored, group.result.value, addresses)
        if isinstance(node, Delayed):
            self._keep_history(node, stored)
        if isinstance(node, Recalled):
            whole = Addresses.dense(node.shape)
            self._copy(node, (self.state(node, node.shape, stored.slot.dtype), whole),
                       (stored.slot, whole))
        self.worst[node] = stored.scale * stored.bound

    def _share_scale(self, node: Assembled, groups: list[Group]) -> None:
        """Chooses one that suits all the pieces, and is only a shift away for the largest."""
        values: list[Fixed] = []
        for group in groups:
            self._rehearse(node, lambda step: values.extend(self._evaluate(step, group)))
        worst = max([each.worst for each in values] + [
            self.limits.of(each) for each in node.operands if isinstance(each, Constant)])
        stored, lead = self.stored[node], max(values, key=lambda each: each.worst).scale
        limit = self.limits.of(node, worst, stored.format.spare)
        stored.scale = math.ldexp(lead, log2_up(limit / lead / (2**stored.format.bits - 1)))

    def _fill(self, stored: Stored, reals: Array, addresses: Addresses) -> None:
        def body(step: Step) -> None:
            step.tile(reals.shape)
            parts = [reals.real, reals.imag][:stored.parts]
            stored.store(step, [step.rounded(each, stored.scale) for each in parts], addresses)

        self._launch(stored.node, body)

    def _keep_history(self, node: Delayed, stored: Stored) -> None:
        """Puts the last call's end before this one's samples, and then keeps the new end."""
        shape = (*node.shape[:-1], node.keep)
        past = self.state(node, shape, stored.slot.dtype), Addresses.dense(shape)
        offsets = flat_offsets(node.shape)
        start, end = ((stored.slot, Addresses(each))
                      for each in (offsets[..., :node.keep], offsets[..., -node.keep:]))
        self._copy(node, past, start)
        self._copy(node, end, past)

    def _copy(self, node: Node, source: tuple[Slot, Addresses],
              target: tuple[Slot, Addresses]) -> None:
        def body(step: Step) -> None:
            step.tile(source[1].shape)
            at = [step.pointer(slot) + step.locate(addresses, step.index)[0]
                  for slot, addresses in (source, target)]
            sf.store(at[1], sf.load(at[0], step.mask), step.mask)

        self._launch(node, body)

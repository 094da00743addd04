"""A design as a graph of ops on real and complex tensors, which runs in float64."""
from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import numpy.typing as npt

from .._places import Place

if TYPE_CHECKING:
    from .fixed import Fixed
    from .limits import Limits
    from .step import Step

Array = npt.NDArray[Any]
Shape = tuple[int, ...]
History = dict["Node", Any]  # what each node keeps from one call to the next

MOST_ELEMENTS = 1 << 24  # of a tensor
MOST_VIEWED = 1 << 26  # of a view, whose windows may overlap
MOST_NODES = 50_000
WIDEST_TILE = 256  # of a sum of products, which leaves room for rows that share their weights


class Refusal(Exception):
    """A fault in the design. Whoever knows its place makes an SFCompileError of it."""


@dataclass(eq=False)
class Op:
    """What the user wrote, which may be several nodes. It is a row of the report."""

    name: str
    place: Place
    result: Node
    label: str = ""  # for its steps, in place of its line

    def fail(self, cause: str) -> NoReturn:
        self.place.builder().fail(cause)


@dataclass(eq=False)
class Loop:
    """Its nodes have a first axis for the trips. Their kernels take turns, one trip at a time."""

    trips: int


class Node:
    """A tensor, and how it is computed."""

    is_complex = False
    is_bool = False
    is_stateful = False
    # How many versions of its arithmetic there are, from the fastest to the most precise.
    precisions = 1
    # Whether it comes as a mantissa and an exponent for each element.
    is_normalized = False
    # Whether its users load it. That is known once the graph has been cut into kernels.
    is_in_memory = False
    fills_its_bits = False  # and so is this: whether its scale will be as fine as its limit allows
    # A magnitude that no input can take it beyond, and that its format always has room for.
    ceiling = math.inf
    drift = 0.0  # a magnitude that it may creep to, over more steps than the samples show
    most_elements = MOST_ELEMENTS
    loop: Loop | None = None
    fed_by: Node | None = None  # a later node, whose value comes round to be this one's

    op: Op
    _numbers = itertools.count()

    def __init__(self, shape: Iterable[int], *operands: Node) -> None:
        self.shape, self.operands, self.number = tuple(shape), operands, next(Node._numbers)
        self.size = math.prod(self.shape)
        check_size(self.shape)

    @property
    def port_shape(self) -> Shape:
        """As the user sees it, if it is an input or an output."""
        return self.shape

    def needs(self) -> list[Node]:
        return [*self.operands, *filter(None, [self.fed_by])]

    def forward(self, values: Sequence[Array], history: History) -> Array:
        raise NotImplementedError

    def backward(self, gradient: Array, values: Sequence[Array], result: Array,
                 history: History) -> Sequence[Array | float]:
        """The gradient by each operand. It may still have to be summed over a broadcast."""
        raise NotImplementedError

    def observe(self, values: Sequence[Array]) -> None:
        """It is shown its operands on each sample, once."""

    def degree(self, degrees: Sequence[float]) -> float:
        """It grows about as this power of the inputs' size, given the same of its operands."""
        return max(degrees, default=0)

    def term_size(self, peaks: Sequence[float]) -> float:
        """Of the terms that may cancel in it, given its operands' peaks."""
        return 0

    def variance(self, precision: int, values: Sequence[Array], result: Array,
                 limits: Limits) -> Array | float:
        """Of the error that its own arithmetic adds to each element."""
        return 0

    def cost(self, precision: int) -> float:
        """Roughly the cycles that a precision adds."""
        return precision * self.size / 4

    def lower(self, step: Step) -> Fixed | list[Fixed]:
        """Traces its arithmetic. A complex node gives its two parts."""
        raise NotImplementedError


class Input(Node):
    def __init__(self, name: str, shape: Shape, is_complex: bool) -> None:
        super().__init__(shape)
        self.name, self.is_complex = name, is_complex


class Constant(Node):
    def __init__(self, value: Array) -> None:
        super().__init__(value.shape)
        self.is_complex, self.is_bool = value.dtype.kind == "c", value.dtype.kind == "b"
        self.value: Array = value.astype(complex if self.is_complex else float)

    @property
    def peak(self) -> float:
        return float(np.abs(self.value).max())

    def forward(self, values: Sequence[Array], history: History) -> Array:
        return self.value


class Elementwise(Node):
    """Each element comes from the same element of its operands, so it fuses with its neighbours."""

    def __init__(self, *operands: Node) -> None:
        super().__init__(np.broadcast_shapes(*(each.shape for each in operands)), *operands)


class Tiled(Node):
    """It sums over operands in memory, and so chooses the tiles of the kernel that it opens."""

    summed_axes = 1  # the last ones of its operands
    products = 0  # in a call
    holds_rows = False  # whether each tile is one whole row

    def cost(self, precision: int) -> float:
        return self.products * (0, 1 / 40, 1 / 6)[precision]

    def takes_exponents(self) -> bool:
        """Whether each row of its operand may have its own."""
        return True

    def takes_any_scales(self) -> bool:
        """Whether the terms of one sum may differ in a scale that is known beforehand."""
        return False

    def aims_at_goal(self) -> bool:
        """Whether it can give any scale, and so one that wastes none of its result's bits."""
        return False

    def takes_pairs(self) -> bool:
        """Whether it multiplies the two parts of a pair in 16 bits each."""
        return False


def check_size(shape: Shape, most: int = MOST_ELEMENTS) -> None:
    if not 0 < math.prod(shape) <= most:
        raise Refusal(f"this makes a tensor of shape {shape}, and one has from 1 to {most:,} "
                      "elements")


def ancestors(roots: Iterable[Node], after: Node | None = None) -> list[Node]:
    """With the roots, each after its operands. Only those that are newer than `after`."""
    found, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in found and not (after and node.number <= after.number):
            found.add(node)
            pending += node.needs()
    return sorted(found, key=lambda node: node.number)


def summed_to(shape: Shape, gradient: Array | float, whole: Shape) -> Array:
    """The gradient by an operand that was broadcast from `shape` to `whole`."""
    spread, new = np.broadcast_to(gradient, whole), len(whole) - len(shape)
    axes = tuple(axis for axis, size in enumerate((1,) * new + shape) if size != whole[axis])
    return np.reshape(spread.sum(axes) if axes else spread, shape)


class Graph:
    """`outputs` are by name. `form` is how the design returns them: None, tuple or dict."""

    def __init__(self, name: str, inputs: list[Input], outputs: dict[str, Node],
                 form: type | None, ops: list[Op]) -> None:
        self.name, self.inputs, self.outputs, self.form = name, inputs, outputs, form
        self.nodes = ancestors([*inputs, *outputs.values()])
        if len(self.nodes) > MOST_NODES:
            self.nodes[MOST_NODES].op.fail(f"the design has more than {MOST_NODES:,} steps of "
                                           "arithmetic; work on whole arrays, and not in a loop")
        self.users: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            try:
                check_size(node.shape, node.most_elements)
            except Refusal as refusal:
                node.op.fail(f"{node.op.name}: {refusal}")
            for operand in dict.fromkeys(node.operands):
                self.users[operand].append(node)
        # Of a complex result, only one part may be in use.
        latest = {node.op: node for node in self.nodes}
        self.ops = [op for op in ops if op in latest]
        for op in self.ops:
            op.result = latest[op]
        # For each op, the tensors of other ops that it starts from.
        self.sources: dict[Op, list[Node]] = collections.defaultdict(list)
        for node in self.nodes:
            self.sources[node.op] += [each for each in node.operands if each.op is not node.op]

    def runs(self, calls: Iterable[Sequence[Array]]) -> Iterator[dict[Node, Array]]:
        """Every node's value in each call, from a reset."""
        history: History = {}
        for call in calls:
            values: dict[Node, Array] = {node: given.astype(complex if node.is_complex else float)
                                         for node, given in zip(self.inputs, call)}
            with np.errstate(all="ignore"):
                for node in self.nodes:
                    if node not in values:
                        operands = [values[each] for each in node.operands]
                        values[node] = np.asarray(node.forward(operands, history))
            yield values

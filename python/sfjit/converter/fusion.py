"""Which tensors go to memory, and which kernel computes each of the others on its way."""
from __future__ import annotations

from dataclasses import dataclass, field

from .graph import Constant, Elementwise, Graph, Input, Node, Tiled
from .ops.arithmetic import Extreme
from .ops.shapes import Assembled, Copy, View

MOST_FUSED = 48  # nodes in a kernel


@dataclass(eq=False)
class Group:
    """One kernel, which stores `result` as all of `target`, or as one of its pieces."""

    target: Node
    result: Node
    opener: Tiled | None = None
    nodes: list[Node] = field(default_factory=list)  # its elementwise ones, in order

    def takes(self, node: Node) -> bool:
        if (node.shape, node.loop) != (self.result.shape, self.target.loop) or (
                len(self.nodes) >= MOST_FUSED):
            return False
        return isinstance(node, Elementwise) or (isinstance(node, Tiled) and not self.opener)

    def only_clamps(self) -> bool:
        return all(isinstance(node, Copy) or isinstance(node, Extreme) and any(
            isinstance(each, Constant) for each in node.operands) for node in self.nodes)

    def add(self, node: Node) -> None:
        if isinstance(node, Tiled):
            self.opener = node
        else:
            self.nodes.insert(0, node)


class Fusion:
    def __init__(self, graph: Graph) -> None:
        self.groups: dict[Node, list[Group]] = {}  # by stored node
        # For each use of a node, the kernel that could compute it, or None if it must be in memory.
        wanted: dict[Node, list[Group | None]] = {node: [] for node in graph.nodes}
        for output in graph.outputs.values():
            wanted[output].append(None)

        for node in reversed(graph.nodes):
            if isinstance(node, Constant):
                continue
            if isinstance(node, View):
                wanted[node.operands[0]].append(None)
            elif isinstance(node, Input):
                self.groups[node] = []
            elif isinstance(node, Assembled):
                self.groups[node] = [Group(node, piece) for piece in node.pieces]
                for other in node.operands[len(node.pieces):]:
                    wanted[other].append(None)
                for piece in self.groups[node]:
                    wanted[piece.result].append(piece)
            else:
                group, *others = set(wanted[node])
                if others or not group or not group.takes(node):
                    group = Group(node, node)
                    self.groups[node] = [group]
                group.add(node)
                for operand in node.operands:
                    wanted[operand].append(None if isinstance(node, Tiled) else group)

        self.groups = dict(reversed(self.groups.items()))
        for node in graph.nodes:
            node.is_in_memory = node in self.groups or isinstance(node, View)
            node.fills_its_bits = any(group.opener and group.opener.aims_at_goal()
                                      for group in self.groups.get(node, ()))
        # A stored node that only moves another's elements has that one's format.
        self.twins: dict[Node, Node] = {node: node.fed_by for node in self.groups if node.fed_by}
        unlike = {*graph.outputs.values(), *self.twins, *self.twins.values()}
        for node in self.groups:
            moves = isinstance(node, Copy) or isinstance(node, Assembled) and node.has_one_source()
            if moves and node not in unlike:
                source = min(node.operands, key=lambda each: isinstance(each, Constant))
                source = source.operands[0] if isinstance(source, View) else source
                if source in self.groups:
                    self.twins[node] = self.twins.get(source, source)

"""What a conversion did to each op, as data, as text and as HTML."""
from __future__ import annotations

import collections
import math
import os
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from .graph import Graph, Node, Op
from .measuring import Measurement
from .ops.shapes import View

HEADINGS = "op", "format", "SNR, dB", "saturated", "time"
IS_TEXT = False, True, True, False, False, False
WIDTH, HEIGHT, MARGIN = 560, 180, 36  # of the plot


class Row(NamedTuple):
    """`time` is its share of a call's. It is 0 for an op that is fused into another's kernel."""

    op: str
    file: str
    line: int
    text: str
    format: str
    snr_db: float
    saturated: int
    time: float

    def cells(self, is_elsewhere: bool) -> list[str]:
        return [f"{os.path.basename(self.file)}:" * is_elsewhere + str(self.line or ""), self.op,
                self.format, "exact" if self.snr_db == math.inf else f"{self.snr_db:.1f}",
                str(self.saturated or ""), f"{self.time:.0%}" if self.time else ""]


@dataclass(frozen=True, repr=False)
class ConversionReport:
    """A row for each op, in order. `outputs` has each output's SNR, and `snr_db` is the worst."""

    name: str
    calls: int
    rows: list[Row]
    outputs: dict[str, float]
    seconds: float  # of a call, without quantizing
    numbered: str = "line"  # or "node", in a network

    @property
    def snr_db(self) -> float:
        return min(self.outputs.values())

    @property
    def saturated(self) -> int:
        return sum(row.saturated for row in self.rows)

    def _summary(self) -> str:
        return (f"{self.name}: {self.snr_db:.1f} dB and {self.saturated} saturated in {self.calls} "
                f"call{'s' * (self.calls != 1)}, of {self.seconds * 1e6:.1f} us each")

    def _table(self) -> list[tuple[list[str], str]]:
        """Each row's cells, and the text of its line where that is new."""
        places = [(row.file, row.line) for row in self.rows]
        return [(row.cells(row.file != self.rows[0].file), row.text if place != last else "")
                for row, place, last in zip(self.rows, places, [None, *places])]

    def __repr__(self) -> str:
        table = [([self.numbered, *HEADINGS], ""), *self._table()]
        widths = [max(len(cells[at]) for cells, _ in table) for at in range(len(IS_TEXT))]
        return "\n".join([self._summary(), *(("  ".join(
            cell.ljust(width) if is_text else cell.rjust(width)
            for cell, width, is_text in zip(cells, widths, IS_TEXT)) + f" | {text}").rstrip()
            for cells, text in table)])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str], text: str) -> str:
            shown = [escape(each) for each in cells] + [f"<code>{escape(text)}</code>"]
            return "<tr>" + "".join(
                f'<{tag} style="text-align: {"left" if is_text else "right"}">{cell}</{tag}>'
                for cell, is_text in zip(shown, [*IS_TEXT, True])) + "</tr>\n"

        body = "".join(row("td", cells, text) for cells, text in self._table())
        return (f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self._summary())}</p>\n'
                f'<table>\n{row("th", [self.numbered, *HEADINGS], "")}{body}</table>\n'
                f'{self._plot()}</div>')

    def _plot(self) -> str:
        """The SNR along the graph. An exact op is at the top."""
        finite = [row.snr_db for row in self.rows if math.isfinite(row.snr_db)] or [0]
        low, high = 10 * math.floor(min(finite) / 10), 10 * math.floor(max(finite) / 10) + 10

        def y(snr_db: float) -> float:
            return 10 + (HEIGHT - 20) * (high - min(max(snr_db, low), high)) / (high - low)

        points = [(MARGIN + 10 + (WIDTH - MARGIN - 20) * at / max(len(self.rows) - 1, 1),
                   y(row.snr_db)) for at, row in enumerate(self.rows)]
        ticks = "".join(
            f'<path d="M{MARGIN} {y(level):.1f}H{WIDTH}" stroke="#8884"/><text x="{MARGIN - 6}" '
            f'y="{y(level) + 4:.1f}" text-anchor="end">{level}</text>'
            for level in range(low, high + 1, 10 * math.ceil((high - low) / 80)))
        dots = "".join(f'<circle cx="{x:.1f}" cy="{own:.1f}" r="3.5" fill="#27b"><title>'
                       f"{escape(row.op)}, {self.numbered} {row.line}: {row.snr_db:.1f} dB</title>"
                       "</circle>"
                       for (x, own), row in zip(points, self.rows))
        path = " ".join(f"{x:.1f},{own:.1f}" for x, own in points)
        return (f'<svg width="{WIDTH}" height="{HEIGHT}" font-size="11" fill="currentColor" '
                f'role="img" aria-label="The SNR of each op, in dB">{ticks}<polyline '
                f'points="{path}" fill="none" stroke="#27b"/>{dots}</svg>')


def make_report(graph: Graph, measured: Measurement, times: list[float],
                calls: int) -> ConversionReport:
    lowering = measured.lowering
    shares: dict[Op, float] = collections.defaultdict(float)
    for launch, time in zip(lowering.launches, times):
        shares[launch.op] += time / sum(times)
    stored: dict[Op, list[str]] = collections.defaultdict(list)
    for node, each in lowering.stored.items():
        stored[node.op].append(str(each.format))

    def format_of(node: Node) -> str:
        """That of its result, after those of the tensors on the way to it."""
        forms = stored[node.op]
        if node not in lowering.stored and not isinstance(node, View):
            bits = lowering.bits.get(node, 0)
            forms = [*forms, f"fused, {32 if bits < 32 else 64} bits" if bits else "fused"]
        return "; ".join(dict.fromkeys(forms)) or "view"

    rows = [Row(op.name, op.place.file.name, op.place.line, op.place.text, format_of(op.result),
                measured.snrs[op.result], measured.saturations[op], shares[op]) for op in graph.ops]
    return ConversionReport(graph.name, calls, rows, {
        name: measured.snrs[node] for name, node in graph.outputs.items()}, sum(times),
        "node" if graph.ops[0].label else "line")

"""`sf.convert`, and what it gives. docs/convert.md is the guide."""
from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any

from .._pipelines import Pipeline
from .._places import refuse_at_users_line
from .._ports import Port
from .._settings import errstate
from .graph import Graph
from .numpy_front.tracing import check_against, trace
from .progress import Progress
from .report import ConversionReport, make_report
from .samples import Samples, checked_ranges
from .search import Attempt, Search


class Converted:
    """A design in fixed point. Call it as the design was called: floats in, and floats out.

    `pipeline` is all of it, to save, prove or compile. `snr_db` is what its worst output reached on
    the samples. `scales` has, for each input and output, the real that a code of 1 stands for.
    """

    def __init__(self, graph: Graph, samples: Samples, snr_db: float, ranges: Any,
                 check: Callable[[], None] = lambda: None) -> None:
        if not (isinstance(snr_db, numbers.Real) and 0 < snr_db < math.inf):
            refuse_at_users_line(f"snr_db must be a number above 0, not {snr_db!r}")
        known = checked_ranges(ranges, graph.inputs)
        with Progress(f"converting {graph.name}") as progress:
            search = Search(graph, samples, {node: max(-low, high) for node, (low, high)
                                             in known.items()}, progress)
            for node, (low, high) in known.items():
                seen = search.limits.statistics[node]
                slack = (high - low) * 2**-23  # for an end that a float32 has rounded
                if seen.low < low - slack or seen.high > high + slack:
                    refuse_at_users_line(f"the samples of {node.name!r} run from {seen.low:g} to "
                                         f"{seen.high:g}, beyond its range of {low:g} to {high:g}")
            check()
            found = search.run(float(snr_db))
        self._search: Search = search
        self._found: Attempt = found
        self.pipeline: Pipeline = found.pipeline
        self.snr_db: float = found.snr_db
        self.inputs: tuple[Port, ...] = found.pipeline.inputs
        self.outputs: tuple[Port, ...] = found.pipeline.outputs
        self.scales = {port.name: port.scale for port in self.inputs + self.outputs}

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """It gives float32 if that is what it is given, and otherwise float64."""
        return self.pipeline.run(*inputs, **named).outputs

    def reset(self) -> None:
        """Forgets the calls so far."""
        self.pipeline.reset()

    def report(self, samples: Iterable[Any] | None = None) -> ConversionReport:
        """Measures each op on some calls from a reset, by default those that it was converted on.

        It counts saturations without raising them, and leaves the state as it is.
        """
        graph = self._search.graph
        calls = self._search.samples if samples is None else Samples(samples, graph.inputs)
        with Progress(f"measuring {graph.name}") as progress:
            measured = self._search.measure(self._found, calls, progress)
        with errstate(all="ignore"):
            times = self.pipeline.time_steps(*calls.first)
        return make_report(graph, measured, times, len(calls))

    def __repr__(self) -> str:
        return f"<converted {repr(self.pipeline)[1:-1]}, at {self.snr_db:.1f} dB>"


def convert(function: Callable[..., Any], samples: Iterable[Any], snr_db: float = 60, *,
            ranges: Any = None) -> Converted:
    """Makes a pipeline of ints from a function of NumPy arrays, which meets an SNR on the samples.

    `samples` is a sequence of calls in order, each an array or a tuple of them. `ranges`, as in
    {"x": (-1, 1)}, says how large an input can be. By default that is twice the samples' peak.
    """
    calls = Samples(samples)
    graph = trace(function, calls)
    return Converted(graph, calls, snr_db, ranges, lambda: check_against(function, graph, calls))

"""What the benchmarks of converted designs and networks share."""
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Function = Callable[[Any], Any]
ROUNDS = 30


def race(functions: Sequence[Function], calls: Sequence[Any]) -> list[float]:
    """They take turns, and each keeps its best time for a call."""
    best = [float("inf")] * len(functions)
    for _ in range(ROUNDS):
        for at, function in enumerate(functions):
            start = time.perf_counter()
            for x in calls:
                function(x)
            best[at] = min(best[at], (time.perf_counter() - start) / len(calls))
    return best


def snr_db(got: Any, exact: Any) -> float:
    return float(10 * np.log10(np.sum(abs(exact)**2) / np.sum(abs(got - exact)**2)))

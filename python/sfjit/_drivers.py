"""Drivers for atreides-hw that are written in Python."""
from __future__ import annotations

import abc

from ._buffers import Buffer
from ._core import Counters
from ._reports import Dim3
from ._traces import Trace


class Driver(abc.ABC):
    """Runs kernels for `Device("atreides-hw")`, after the same checks as on the simulator.

    `exact` says whether its event counts are exact, and `takes_ints` whether it takes buffers of
    ints. Both are read when it is attached.
    """

    exact = True
    takes_ints = False

    @abc.abstractmethod
    def launch(self, ir: Trace, grid: Dim3, block: Dim3 | None, buffers: list[Buffer],
               scalars: list[int]) -> Counters:
        """`buffers` and `scalars` (ints, and sf16 codes) are each in the order of the kernel's
        parameters, without the constexprs. A fault is raised as an `SFDeviceError`."""

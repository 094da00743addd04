"""sfjit: kernels for sf16, a saturating Q1.15 number format, compiled to exact SIMD code.

    @sf.jit
    def halve(x, n, BLOCK: sf.constexpr):
        i = sf.program_id(0) * BLOCK + sf.arange(0, BLOCK)
        with sf.predicate(i < n):
            x[i] = x[i] * 0.5

    x = sf.upload([0.5, -0.25])
    result = halve[(1,)](x, 2, BLOCK=64)
    print(x.values, result.counters.saturated)

docs/python.md is the manual.
"""
import typing as _typing

from . import _core, _values
from . import signal as signal  # noqa: F401 (in __all__ it would hide Python's own)
from ._accuracy import AccuracyReport, accuracy
from ._buffers import Buffer, alloc, from_dlpack, upload, wrap
from ._control import fori_loop, label, predicate
from ._core import Counters, LaunchResult
from ._data import linspace, random, read, write
from ._devices import Device
from ._drivers import Driver
from ._dtypes import DType, int16, int32, int64, sf16
from ._errors import (Fault, SFAccuracyError, SFCancelledError, SFCompileError, SFDeviceError,
                      SFError, SFInputError, SFInternalError, SFInvalidError, SFLaunchError,
                      SFNumericError, SFOverflowError, SFUnderflowError, SFWarning,
                      SFZeroDivisionError)
from ._fixed import fixed
from ._kernels import Kernel, autotune, jit, kernel
from ._language import (abs, arange, argmax, argmin, barrier, bit_length, block_dim, block_idx,
                        cdiv, clamp, cumsum, dot, fma, from_code, full, isqrt, load, max, maximum,
                        min, minimum, narrow, num_programs, program_id, scale, shared, sqrt, store,
                        sum, table, tabulate, thread_idx, to_code, where, zeros)
from ._modules import Module, kernels
from ._parameters import constexpr
from ._pipeline_reports import PipelineAccuracy, PipelineEvents, PipelineProof
from ._pipelines import Pipeline
from ._ports import Port, Scale
from ._proofs import ProofReport
from ._recording import record, state
from ._reports import EventReport, Status, Timing
from ._settings import backend, errstate
from ._traces import Footprint, Library, Trace
from ._values import Pointer, Scalar, Shared, Table, Value, code
from .converter.converted import Converted, convert
from .converter.networks import from_onnx
from .converter.report import ConversionReport

__version__ = _core.version

__all__ = [
    # Kernels.
    "Kernel", "Module", "autotune", "constexpr", "jit", "kernel", "kernels",
    # Inside a kernel.
    "Pointer", "Shared", "Table", "Value", "abs", "arange", "argmax", "argmin", "barrier",
    "bit_length", "block_dim", "block_idx", "cdiv", "clamp", "cumsum", "dot", "fma", "fori_loop",
    "from_code", "full", "isqrt", "load", "max", "maximum", "min", "minimum", "narrow",
    "num_programs", "predicate", "program_id", "scale", "shared", "sqrt", "store", "sum", "table",
    "tabulate", "thread_idx", "to_code", "where", "zeros",
    # Data.
    "Buffer", "DType", "Scalar", "alloc", "code", "from_dlpack", "int16", "int32", "int64",
    "linspace", "random", "read", "sf16", "upload", "wrap", "write",
    # Launches.
    "Counters", "Device", "Driver", "EventReport", "Fault", "LaunchResult", "Status", "Timing",
    "Trace", "backend", "errstate",
    # Pipelines.
    "Pipeline", "PipelineAccuracy", "PipelineEvents", "PipelineProof", "Port", "Scale", "record",
    "state",
    # From floats.
    "ConversionReport", "Converted", "SFAccuracyError", "convert", "from_onnx",
    # Ahead of time.
    "Footprint",
    "Library",
    # Accuracy and proof.
    "AccuracyReport", "ProofReport", "accuracy", "fixed", "label",
    # Errors.
    "SFCancelledError", "SFCompileError", "SFDeviceError", "SFError", "SFInputError",
    "SFInternalError", "SFInvalidError", "SFLaunchError", "SFNumericError", "SFOverflowError",
    "SFUnderflowError", "SFWarning", "SFZeroDivisionError",
]

# A traceback then shows the name by which to catch it.
for _name in __all__:
    if _name.startswith("SF"):
        globals()[_name].__module__ = __name__

if not _typing.TYPE_CHECKING:  # to a type checker, this would make every name exist
    def __getattr__(name: str) -> _typing.NoReturn:
        _values.refuse_attribute("sf", name, _core.instead_of_function(name))

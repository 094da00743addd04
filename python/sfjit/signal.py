"""Filters and frames, for a design that `sf.convert` takes.

Each works along the last axis, of any number of channels. In a converted pipeline it keeps its
history from call to call, starting from zeros. On a plain array it gives float64, and starts from
zeros each time, so the whole signal in one call is the reference for its blocks in many.
"""
from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from ._arrays import as_array
from ._places import refuse_at_users_line
from .converter.graph import Array, Refusal
from .converter.numpy_front.elementwise import by_parts
from .converter.numpy_front.tensor import Tensor, as_one_op, holds_tensor, traced
from .converter.ops.recursion import Sections, run_sections
from .converter.ops.resampling import Polyphase, Resample
from .converter.ops.shapes import Delayed
from .converter.sections import sections_of

__all__ = ["frames", "lfilter", "overlap_add", "sosfilt", "upfirdn"]

MOST_TAPS, MOST_PHASES, MOST_SECTIONS = 1 << 16, 4096, 64


def _on_signal(name: str, x: Any, rank: int, function: Callable[[Any], Any]) -> Any:
    """`function` takes a plain array, or a traced one that is real."""
    def checked(signal: Any) -> Any:
        if signal.ndim < rank or signal.size == 0:
            raise Refusal(f"it needs a signal of rank {rank} or more, and this has the shape "
                          f"{signal.shape}. Each sample of sf.convert is a whole call's block")
        is_traced_complex = isinstance(signal, Tensor) and signal.node.is_complex
        return by_parts(function, signal) if is_traced_complex else function(signal)

    if holds_tensor(x):
        return as_one_op(name, lambda: checked(traced(x)))
    try:
        array = as_array(x)
        return checked(array.astype(np.result_type(array, float)))
    except Refusal as refusal:
        cause = f"{name}: {refusal}"
    refuse_at_users_line(cause)


def _coefficients(name: str, values: Any, rank: int) -> Array:
    if holds_tensor(values):
        raise Refusal(f"{name} must be constants, and cannot depend on the data")
    array = np.array(as_array(values), ndmin=rank)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise Refusal(f"{name} must be real and finite")
    if array.ndim != rank or not 0 < array.size <= MOST_TAPS:
        raise Refusal(f"{name} must have rank {rank} and from 1 to {MOST_TAPS} coefficients, and "
                      f"has the shape {array.shape}")
    return array.astype(float)


def _count(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise Refusal(f"{name} must be an integer of 1 or more, not {value!r}")
    return operator.index(value)


def _delayed(x: Any, keep: int) -> Any:
    if keep == 0:
        return x
    if isinstance(x, Tensor):
        return Tensor(Delayed(x.node, keep))
    return np.concatenate([np.zeros((*x.shape[:-1], keep)), x], -1)


def _check_block(x: Any, period: int, what: str) -> None:
    if isinstance(x, Tensor) and x.shape[-1] % period:
        raise Refusal(f"a block of {x.shape[-1]} samples does not divide by {what}, so calls would "
                      f"differ in what they give. Use blocks of a multiple of {period}")


def _sections(sos: Array, x: Any) -> Any:
    if not isinstance(x, Tensor):
        return run_sections(sos, x)
    if len(sos) > MOST_SECTIONS:
        raise Refusal(f"the filter has {len(sos)} sections, and the limit is {MOST_SECTIONS}")
    return Tensor(Sections(x.node, sos)) if sos[:, :3].any(1).all() else x * 0


def _resample(taps: Array, up: int, down: int, x: Any) -> Any:
    common = math.gcd(up, down)  # only each such tap ever meets a sample
    design = Polyphase(taps[::common], up // common, down // common)
    _check_block(x, design.down, f"the resampler's period of {design.down}")
    if not isinstance(x, Tensor):
        padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(design.keep, -x.shape[-1] % design.down)])
        return design.apply(padded)[..., :-(-x.shape[-1] * up // down)]
    if design.up > MOST_PHASES:
        raise Refusal(f"it goes up by {design.up}, and the limit is {MOST_PHASES}")
    return Tensor(Resample(x.node, design))


def sosfilt(sos: npt.ArrayLike, x: Any) -> Any:
    """A cascade of second-order sections, each a row (b0, b1, b2, a0, a1, a2), as in SciPy."""
    def run(signal: Any) -> Any:
        rows = _coefficients("sos", sos, 2)
        if rows.shape[1] != 6 or not rows[:, 3].all():
            raise Refusal("sos has a row (b0, b1, b2, a0, a1, a2) for each section, with a0 not 0")
        return _sections(rows / rows[:, 3:4], signal)

    return _on_signal("sosfilt", x, 1, run)


def lfilter(b: npt.ArrayLike, a: npt.ArrayLike, x: Any) -> Any:
    """The filter b(z) / a(z), as in SciPy. A recursive one runs as second-order sections."""
    def run(signal: Any) -> Any:
        above, below = _coefficients("b", b, 1), _coefficients("a", a, 1)
        if below[0] == 0:
            raise Refusal("a[0] must not be 0")
        above, below = above / below[0], np.trim_zeros(below / below[0], "b")
        if below.size > 2 * MOST_SECTIONS + 1:
            raise Refusal(f"a has the order {below.size - 1}, and the limit is {2 * MOST_SECTIONS}")
        # The roots of a long numerator would make poor sections.
        if below.size == 1 or above.size > max(below.size, 3) or not above.any():
            signal, above = _resample(above, 1, 1, signal), np.ones(1)
        return _sections(sections_of(above, below), signal) if below.size > 1 else signal

    return _on_signal("lfilter", x, 1, run)


def upfirdn(h: npt.ArrayLike, x: Any, up: int = 1, down: int = 1) -> Any:
    """Upsamples, filters and downsamples, as in SciPy. n samples give the first n * up / down of
    its results, since the rest depend on the samples to come."""
    return _on_signal("upfirdn", x, 1, lambda signal: _resample(
        _coefficients("h", h, 1), _count("up", up), _count("down", down), signal))


def frames(x: Any, size: int, hop: int) -> Any:
    """(..., n) becomes (..., n / hop, size). The first frame starts size - hop samples early."""
    def run(signal: Any) -> Any:
        length, step = _count("size", size), _count("hop", hop)
        _check_block(signal, step, f"the hop of {step}")
        if signal.shape[-1] < min(length, step):
            return np.zeros((*signal.shape[:-1], 0, length))
        both = _delayed(signal, max(length - step, 0))
        windows = np.lib.stride_tricks.sliding_window_view(both, length, -1)[..., ::step, :]
        return windows if isinstance(windows, Tensor) else windows.copy()

    return _on_signal("frames", x, 1, run)


def overlap_add(x: Any, hop: int) -> Any:
    """(..., count, size) becomes (..., count * hop): the sum of the frames, each `hop` after the
    last. What reaches beyond that goes into the next call."""
    def run(signal: Any) -> Any:
        *channels, count, size = signal.shape
        step = _count("hop", hop)
        layers = -(-size // step)
        padded = np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(0, layers * step - size)])
        both = _delayed(padded.reshape(*channels, -1), (layers - 1) * layers * step)
        # Output block f takes piece k of frame f - k.
        frame, piece = np.arange(count)[:, None] + np.arange(layers), np.arange(layers)[::-1]
        pieces = both.reshape(*channels, -1, layers, step)[..., frame, piece, :]
        return pieces.sum(-2).reshape(*channels, -1)

    return _on_signal("overlap_add", x, 2, run)

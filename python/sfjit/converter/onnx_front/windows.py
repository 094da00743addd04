"""Convolutions and pools: sums over the windows of a tensor that has its channels last."""
from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..graph import MOST_VIEWED, Array, Refusal, check_size
from ..numpy_front.sums import contract
from ..numpy_front.tensor import Tensor, made, moved, traced
from ..ops.shapes import Copy
from .layout import elementwise, has_table
from .operators import choice, operator, reserve
from .shapes import padded

AUTO_PADS = "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"


@dataclass(frozen=True)
class Window:
    """Along one axis: output o takes the inputs `start + o * stride + tap * dilation`."""

    length: int  # of the input
    start: int
    count: int
    stride: int
    taps: int
    dilation: int
    end: int = 0  # of the padding that the model asks for

    def places(self) -> Array:
        return np.add.outer(self.start + np.arange(self.count) * self.stride,
                            np.arange(self.taps) * self.dilation)

    def is_inside(self) -> Array:
        return np.asarray((self.places() >= 0) & (self.places() < self.length))

    def live_taps(self) -> slice:
        """Those beyond it only ever meet the padding."""
        live = np.flatnonzero(self.is_inside().any(0))
        return slice(live[0], live[-1] + 1) if live.size else slice(0, 1)

    def with_taps(self, taps: slice) -> Window:
        return replace(self, start=self.start + int(taps.start) * self.dilation,
                       taps=int(taps.stop - taps.start))

    def padding(self) -> tuple[int, int]:
        return max(-self.start, 0), max(int(self.places()[-1, -1]) + 1 - self.length, 0)


def per_axis(what: str, values: Sequence[int] | None, count: int, least: int = 1) -> list[int]:
    values = [least] * count if values is None else list(values)
    if len(values) != count or not all(least <= each <= MOST_VIEWED for each in values):
        raise Refusal(f"its {what} are {values}, and must be {count} numbers from {least} up")
    return values


def explicit_pads(auto_pad: str, pads: Sequence[int] | None, rank: int) -> list[int]:
    choice("auto_pad", auto_pad, *AUTO_PADS)
    if auto_pad != "NOTSET" and any(pads or ()):
        raise Refusal("it has both auto_pad and pads")
    return per_axis("pads", pads, 2 * rank, 0)


def halves(total: int, auto_pad: str) -> tuple[int, int]:
    less = total // 2
    return (less, total - less) if auto_pad == "SAME_UPPER" else (total - less, less)


def windows_of(x: Any, kernel_shape: Sequence[int], auto_pad: str, pads: Any, strides: Any,
               dilations: Any, ceil_mode: int = 0) -> list[Window]:
    rank, windows = x.ndim - 2, []
    widths = explicit_pads(auto_pad, pads, rank)
    for length, taps, stride, dilation, before, after in zip(
            x.shape[2:], per_axis("kernel's sizes", kernel_shape, rank),
            per_axis("strides", strides, rank), per_axis("dilations", dilations, rank),
            widths, widths[rank:]):
        span = (taps - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            before, after = halves(max((length - 1) // stride * stride + span - length, 0),
                                   auto_pad)
        room = before + length + after - span
        count = room // stride + 1
        # Rounding up adds a window only if that starts before the padding at the end.
        count += bool(ceil_mode and room % stride and count * stride < before + length)
        if count < 1:
            raise Refusal(f"a window of {span} does not fit an axis of {length}")
        check_size((count, taps), MOST_VIEWED)
        windows.append(Window(length, -before, count, stride, taps, dilation, length + after))
    return windows


def patches(x: Any, windows: Sequence[Window]) -> Tensor:
    """From (batch, channel, *places) to (batch, *outputs, *taps, channel), with zeros around."""
    x = traced(padded(x, [(0, 0), (0, 0), *(each.padding() for each in windows)]))
    if has_table(x):
        x = traced(elementwise(lambda x: made(Copy(x.node)), x))
    shape = (len(x), *(each.count for each in windows), *(each.taps for each in windows),
             x.shape[1])
    check_size(shape, MOST_VIEWED)

    def view(offsets: Any) -> Array:
        batch, channel, *steps = offsets.strides
        return np.lib.stride_tricks.as_strided(
            offsets[(..., *(slice(max(each.start, 0), None) for each in windows))], shape,
            [batch, *(step * each.stride for step, each in zip(steps, windows)),
             *(step * each.dilation for step, each in zip(steps, windows)), channel])

    return traced(moved(x, view))


def channels_first(x: Any) -> Any:
    return np.moveaxis(x, -1, 1)


def convolved(x: Any, windows: Sequence[Window], weights: Any, phases: Sequence[int]) -> Any:
    """The weights are (group, output channel, input channel, *taps, *phases). It gives each output
    place with its phase beside it, and then the channels."""
    rank, (groups, each_out, each_in) = len(windows), weights.shape[:3]
    if x.shape[1] != groups * each_in:
        raise Refusal(f"its input has {x.shape[1]} channels, and its weights take "
                      f"{groups * each_in}")
    live = [each.live_taps() for each in windows]
    weights = weights[(slice(None), slice(None), slice(None), *live)]
    seen = patches(x, [each.with_taps(taps) for each, taps in zip(windows, live)])
    seen = seen.reshape(*seen.shape[:-1], groups, each_in)

    outputs, taps, own = ([(name, axis) for axis in range(rank)] for name in ("at", "tap", "phase"))
    places = [name for both in zip(outputs, own) for name in both] if phases else outputs
    # Of the two axes for the channels, one of 1 is left out, so that the layer after it can fuse.
    channels = ["group"] * (groups > 1) + ["out"] * (each_out > 1 or groups == 1)
    kept: list[Hashable] = ["batch", *places, *channels]

    def without_ones(value: Any, axes: list[Hashable]) -> tuple[Any, list[Hashable]]:
        long = {axis: size for axis, size in zip(axes, value.shape) if size > 1 or axis in kept}
        return value.reshape(tuple(long.values())), list(long)

    total = contract(*without_ones(seen, ["batch", *outputs, *taps, "group", "in"]),
                     *without_ones(weights, ["group", "out", "in", *taps, *own]), kept)
    return np.reshape(total, (*total.shape[:1 + len(places)], -1))


def check_weights(x: Any, weights: Any, group: int, kernel_shape: Any) -> None:
    if x.ndim < 3 or weights.ndim != x.ndim or group < 1 or len(weights) % group:
        raise Refusal(f"weights of shape {weights.shape} do not fit an input of shape {x.shape} "
                      f"in {group} group{'s' * (group != 1)}")
    if kernel_shape is not None and tuple(kernel_shape) != weights.shape[2:]:
        raise Refusal(f"its kernel_shape is {kernel_shape}, and its weights have {weights.shape}")


def with_bias(total: Any, bias: Any) -> Any:
    return total if bias is None else elementwise(np.add, total, bias.reshape(total.shape[-1]))


@operator("Conv")
def conv(x: Any, weights: Any, bias: Any = None, *, auto_pad: str = "NOTSET",
         dilations: Any = None, group: int = 1, kernel_shape: Any = None, pads: Any = None,
         strides: Any = None) -> Any:
    check_weights(x, weights, group, kernel_shape)
    windows = windows_of(x, weights.shape[2:], auto_pad, pads, strides, dilations)
    grouped = weights.reshape(group, -1, *weights.shape[1:])
    return channels_first(with_bias(convolved(x, windows, grouped, []), bias))


@operator("ConvTranspose")
def conv_transpose(x: Any, weights: Any, bias: Any = None, *, auto_pad: str = "NOTSET",
                   dilations: Any = None, group: int = 1, kernel_shape: Any = None,
                   output_padding: Any = None, output_shape: Any = None, pads: Any = None,
                   strides: Any = None) -> Any:
    """Output `place * stride + phase` is a plain convolution with the taps of that phase, so no
    product is with a stuffed zero."""
    check_weights(x, weights, group, kernel_shape)
    rank = x.ndim - 2
    widths, strides = explicit_pads(auto_pad, pads, rank), per_axis("strides", strides, rank)
    wanted = output_shape and per_axis("output_shape", output_shape[-rank:], rank)
    kernel = np.swapaxes(weights.reshape(group, -1, *weights.shape[1:]), 1, 2)
    windows, kept = [], []
    for axis, (length, taps, stride, dilation, extra) in enumerate(zip(
            x.shape[2:], weights.shape[2:], strides, per_axis("dilations", dilations, rank),
            per_axis("output_padding", output_padding, rank, 0))):
        span = (taps - 1) * dilation + 1
        whole = (length - 1) * stride + span + extra
        before, count = widths[axis], whole - widths[axis] - widths[rank + axis]
        if wanted or auto_pad.startswith("SAME"):
            count = wanted[axis] if wanted else length * stride
            before = halves(max(whole - count, 0), auto_pad)[0]
        rows, first = -(-span // stride), before // stride
        check_size((count, rows, stride), MOST_VIEWED)
        windows.append(Window(length, first + 1 - rows, -(-(before + count) // stride) - first, 1,
                              rows, 1))
        kept.append(slice(before % stride, before % stride + count))

        # For each tap and phase, which of the given taps it is, or else the zero after them.
        places = np.arange(rows * stride).reshape(rows, stride)[::-1]
        given = np.where((places < span) & (places % dilation == 0), places // dilation, taps)
        reserve([kernel.size // taps * given.size])
        kernel = np.pad(kernel, [(0, int(each == 3 + axis)) for each in range(kernel.ndim)])
        kernel = np.moveaxis(np.take(kernel, given, 3 + axis), 4 + axis, -1)

    total = with_bias(convolved(x, windows, kernel, strides), bias)
    spread = total.reshape(len(x), *(each.count * stride for each, stride in zip(windows, strides)),
                           -1)
    return channels_first(spread[(slice(None), *kept)])


def tap_axes(windows: Sequence[Window]) -> tuple[int, ...]:
    return tuple(range(1 + len(windows), 1 + 2 * len(windows)))


@operator("AveragePool")
def average_pool(x: Any, *, kernel_shape: Any, auto_pad: str = "NOTSET", ceil_mode: int = 0,
                 count_include_pad: int = 0, dilations: Any = None, pads: Any = None,
                 strides: Any = None) -> Any:
    windows = windows_of(x, kernel_shape, auto_pad, pads, strides, dilations, ceil_mode)
    counts = np.ones(())
    for each in windows:
        counted = each.places() < each.end if count_include_pad else each.is_inside()
        counts = np.multiply.outer(counts, np.maximum(counted.sum(1), 1))
    return channels_first(patches(x, windows).sum(tap_axes(windows)) / counts[..., None])


@operator("MaxPool")
def max_pool(x: Any, *, kernel_shape: Any, auto_pad: str = "NOTSET", ceil_mode: int = 0,
             dilations: Any = None, pads: Any = None, storage_order: int = 0,
             strides: Any = None) -> Any:
    """`storage_order` is for the indices, an output that it lacks."""
    windows = windows_of(x, kernel_shape, auto_pad, pads, strides, dilations, ceil_mode)
    check_size((*x.shape[:2], *(each.count * each.taps for each in windows)), MOST_VIEWED)
    index = []
    for axis, each in enumerate(windows):
        if not (inside := each.is_inside()).any(1).all():
            raise Refusal("one of its windows has nothing but padding")
        # A tap in the padding repeats one that is not, which leaves the greatest as it is.
        taps = np.clip(np.arange(each.taps), inside.argmax(1)[:, None],
                       each.taps - 1 - inside[:, ::-1].argmax(1)[:, None])
        shape = [1] * (2 * len(windows))
        shape[axis], shape[len(windows) + axis] = taps.shape
        index.append(np.take_along_axis(each.places(), taps, 1).reshape(shape))
    x = np.moveaxis(x, 1, -1)
    seen = x[(slice(None), *index)]
    return channels_first(seen.max(tap_axes(windows)))


@operator("GlobalAveragePool")
def global_average_pool(x: Any) -> Any:
    return average_pool(x, kernel_shape=x.shape[2:])


@operator("GlobalMaxPool")
def global_max_pool(x: Any) -> Any:
    return max_pool(x, kernel_shape=x.shape[2:])

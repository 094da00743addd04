"""Resize: along each axis in turn, a few weighted neighbours."""
from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..graph import Array, Refusal, check_size
from ..numpy_front.shapes import axis_of
from ..numpy_front.tensor import Function
from .layout import Order
from .operators import choice, ints, known, operator, reserve

ROUNDINGS: dict[str, Function] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5), "floor": np.floor,
    "round_prefer_ceil": lambda x: np.floor(x + 0.5), "ceil": np.ceil}
MOST_TAPS = 64


def sources(mode: str, length: int, count: int, scale: float, roi: Array) -> Array:
    """Where each output lies on the input."""
    at = np.arange(count, dtype=float)
    share, centred = at / max(count - 1, 1), (at + 0.5) / scale - 0.5
    if mode == "align_corners" and not math.isclose(length * scale, count, rel_tol=1e-6):
        raise Refusal(f"it aligns corners at a scale that makes {length * scale:g} of {length}, on "
                      "which runtimes disagree; give it sizes")
    modes = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (length - count / scale) / 2,
        "pytorch_half_pixel": centred * (count > 1),
        "align_corners": at * (length - 1) / max(count - 1, 1),
        "asymmetric": at / scale,
        "tf_half_pixel_for_nn": (at + 0.5) / scale,
        "tf_crop_and_resize": (roi[0] + (share if count > 1 else at + 0.5) * (roi[1] - roi[0]))
        * (length - 1),
    }
    choice("coordinate_transformation_mode", mode, *modes)
    # A place that is whole, or a half, must not round the other way for a float's last bit.
    return np.asarray(np.round(modes[mode] * 2**20) / 2**20)


def cubic(distance: Array, a: float) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def blended(x: Any, axis: int, taps: Array, weights: Array) -> Any:
    """Each output is the sum of its row of `taps`, by its row of `weights`."""
    terms = [np.take(x, np.clip(taps[:, k], 0, x.shape[axis] - 1), axis)
             * weights[:, k].reshape(-1, *[1] * (x.ndim - 1 - axis))
             for k in np.flatnonzero(weights.any(0))]
    return sum(terms[1:], terms[0])


def scaled_sizes(lengths: list[int], scales: Any, sizes: Any,
                 policy: str) -> tuple[list[int], list[float]]:
    if (scales is None) == (sizes is None):
        raise Refusal("it must have either scales or sizes")
    choice("keep_aspect_ratio_policy", policy, "stretch", "not_larger", "not_smaller")
    if sizes is None:
        factors = [float(each) for each in known(scales, "scales")]
        # Runtimes round the product to float32 before they cut it.
        return [int(np.float32(length * factor))
                for length, factor in zip(lengths, factors, strict=True)], factors
    counts = ints(sizes, "sizes")
    factors = [count / length for length, count in zip(lengths, counts, strict=True)]
    if policy == "stretch":
        return counts, factors
    factor = (min if policy == "not_larger" else max)(factors)
    return [math.floor(length * factor + 0.5) for length in lengths], [factor] * len(lengths)


@operator("Resize")
def resize(x: Any, roi: Any = None, scales: Any = None, sizes: Any = None, *, opset: int,
           antialias: int = 0, axes: Any = None, coordinate_transformation_mode: str = "half_pixel",
           cubic_coeff_a: float = -0.75, exclude_outside: int = 0, extrapolation_value: float = 0,
           keep_aspect_ratio_policy: str = "stretch", mode: str = "nearest",
           nearest_mode: str = "round_prefer_floor") -> Any:
    choice("mode", mode, "nearest", "linear", "cubic")
    choice("nearest_mode", nearest_mode, *ROUNDINGS)
    if opset < 11:
        roi, scales, coordinate_transformation_mode = None, roi, "asymmetric"
    roi, scales, sizes = (each if each is None or np.size(each) else None
                          for each in (roi, scales, sizes))
    axes = [axis_of(axis, x.ndim) for axis in (range(x.ndim) if axes is None else axes)]
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    regions = known(roi, "roi").reshape(2, -1).T if crops else np.array([[0, 1]] * len(axes))
    counts, factors = scaled_sizes([x.shape[axis] for axis in axes], scales, sizes,
                                   keep_aspect_ratio_policy)
    check_size(tuple(counts))

    order = Order(x)
    x = order.inward(x)
    for axis, count, factor, region in zip(map(order.axis, axes), counts, factors, regions,
                                           strict=True):
        length = x.shape[axis]
        reserve([x.size // length * count])
        places = sources(coordinate_transformation_mode, length, count, factor, region)
        if np.array_equal(places, np.arange(length)):
            continue
        if mode == "nearest":
            rounding = nearest_mode if opset >= 11 else "floor" if factor >= 1 else "ceil"
            x = np.take(x, np.clip(ROUNDINGS[rounding](places), 0, length - 1).astype(int), axis)
        else:
            shrink = min(factor, 1) if antialias else 1
            reach = math.ceil((1 if mode == "linear" else 2) / shrink)
            if 2 * reach > MOST_TAPS:
                raise Refusal(f"it blends {2 * reach} neighbours, and the limit is {MOST_TAPS}")
            taps = np.floor(places).astype(int)[:, None] + np.arange(1 - reach, 1 + reach)
            distance = np.abs(taps - places[:, None]) * shrink
            weights = (np.maximum(1 - distance, 0) if mode == "linear" else
                       cubic(distance, cubic_coeff_a))
            weights = weights * ((taps >= 0) & (taps < length) if exclude_outside else 1)
            totals = weights.sum(1, keepdims=True)
            x = blended(x, axis, taps, weights / np.where(totals == 0, 1, totals))
        if crops and (outside := (places < 0) | (places > length - 1)).any():
            x = np.where(outside.reshape(-1, *[1] * (x.ndim - 1 - axis)), extrapolation_value, x)
    return order.outward(x)


@operator("Upsample")
def upsample(x: Any, scales: Any, *, mode: str = "nearest") -> Any:
    choice("mode", mode, "nearest", "linear")
    return resize(x, scales, opset=10, mode=mode)

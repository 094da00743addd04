"""A tensor in memory, and how a kernel loads and stores it."""
from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _language as sf
from .._control import predicate
from .._dtypes import DType, int16
from .._modules import kernels
from .addresses import Addresses
from .fixed import (SUM_BITS, Fixed, commensurate, count_saturation, log2_up, saturated, settled,
                    shift_for, shifted_bound)
from .formats import Format
from .graph import Array, Node, Shape
from .ops.shapes import View

if TYPE_CHECKING:
    from .step import Step


@contextlib.contextmanager
def live(mask: Any) -> Iterator[None]:
    """As a predicate, but that it may turn out to mask no op, for which a user would be warned."""
    if mask is True:
        yield
        return
    with predicate(mask):
        sf.arange(0, 1)
        yield


@dataclass(eq=False)
class Slot:
    """A buffer that is yet to be made."""

    role: Literal["temporary", "state", "constant", "input"]
    shape: Shape
    dtype: DType
    contents: Array | None = None


@dataclass
class Source:
    """A stored tensor, or a view of one. Its addresses count elements, and not their parts."""

    stored: Stored
    addresses: Addresses
    exponent_addresses: Addresses | None

    def through(self, view: View) -> Source:
        exponents = self.exponent_addresses
        return Source(self.stored, view.addresses,
                      exponents and Addresses(view.addresses.pick(exponents.offsets())))

    def _read(self, step: Step, index: tuple[Any, ...], parts: Sequence[Any]) -> list[Any]:
        (offset, mask), pointer = step.locate(self.addresses, index), step.pointer(self.stored.slot)
        with live(mask):
            return [kernels.read(pointer, offset * self.stored.pitch + part) for part in parts]

    def ints(self, step: Step, index: tuple[Any, ...]) -> list[Any]:
        """Of each part."""
        both = self._read(step, index, range(self.stored.pitch))
        low_bits = self.stored.format.low_bits
        return [(both[0] << low_bits) + (both[1] & 2**low_bits - 1)] if low_bits else both

    def stored_ints(self, step: Step, index: tuple[Any, ...]) -> Any:
        """Of a real tensor. For one of pairs, the index has a last axis that picks from each."""
        if self.stored.format.low_bits:
            return self._read(step, index[:-1], index[-1:])[0]
        return self._read(step, index, [0])[0]

    def as_fixed(self, step: Step, ints: Any, index: tuple[Any, ...]) -> Fixed:
        """With the scale and the exponent of the element at `index`."""
        value = Fixed(ints, self.stored.scale, self.stored.bound)
        addresses = self.exponent_addresses
        if addresses is None or self.stored.exponents is None:
            return value
        offset, mask = step.locate(addresses, index)
        exponent = sf.maximum(sf.load(step.pointer(self.stored.exponents) + offset, mask), 0)
        last = len(step.index) - 1 - (len(index) - len(addresses.shape))
        return replace(value, exponents=(exponent,), is_normalized=True,
                       has_row_exponent=last < 0 or not addresses.varies_along(last))

    def load(self, step: Step) -> list[Fixed]:
        first, *others = self.ints(step, step.index)
        value = self.as_fixed(step, first, step.index)
        return [value, *(replace(value, ints=each) for each in others)]


class Stored:
    """Its scale is chosen as its first kernel is traced, since that is then only a shift away."""

    def __init__(self, node: Node, form: Format, slot: Slot) -> None:
        self.node, self.format, self.slot, self.parts = node, form, slot, 1 + node.is_complex
        self.pitch = 2 if form.low_bits else self.parts  # the ints of an element
        self.scale, self.bound = 0.0, 0
        self.exponents: Slot | None = None
        if form.by_rows:
            self.exponents = Slot("temporary", (*node.shape[:-1], 1), int16)
        elif form.shifts is not None:
            self.exponents = Slot("constant", form.shifts.shape, int16, form.shifts)

    def source(self) -> Source:
        exponents = self.format.exponent_offsets(self.node.shape)
        return Source(self, Addresses.dense(self.node.shape),
                      None if exponents is None else Addresses(exponents))

    def reals(self, buffers: dict[Slot, Any]) -> Array:
        """What it holds after a call."""
        ints = buffers[self.slot].codes.reshape(-1)[:self.node.size * self.pitch] * self.scale
        ints = ints[::2] * 2**self.format.low_bits + ints[1::2] if self.format.low_bits else ints
        values = (ints.view(complex) if self.node.is_complex else ints).reshape(self.node.shape)
        if self.exponents is None:
            return np.asarray(values)
        shifts = buffers[self.exponents].codes if self.format.by_rows else self.format.shifts
        return np.asarray(values * np.exp2(-np.asarray(shifts, float)))

    def store(self, step: Step, parts: list[Fixed], addresses: Addresses) -> None:
        """The parts have one scale, one bound and one exponent."""
        bits, limit = self.format.bits, step.limits.of(self.node, parts[0].worst, self.format.spare)
        with live(step.mask):
            if self.format.by_rows and not parts[0].has_row_exponent:
                resolution = math.ldexp(step.limits.of(self.node), -SUM_BITS[1])
                parts = [settled(each, resolution) for each in parts]
            elif not self.format.by_rows:
                finer = 0 if self.format.shifts is None else int(self.format.shifts.max())
                unit = self.scale or math.ldexp(limit, -bits)
                # Settling truncates, and a value that comes round again would drift with that.
                guard_bits = 3 if bits == 15 else 12
                parts = [settled(each, math.ldexp(unit, -finer - guard_bits)) for each in parts]
        if not self.scale:
            self.scale = math.ldexp(parts[0].scale, shift_for(parts[0], limit, bits)
                                    if self.format.shifts is None else
                                    log2_up(limit / parts[0].scale) - bits)
        if self.format.by_rows:
            parts = self._normalized(step, parts)

        offset, _ = step.locate(addresses, step.index)
        with live(step.mask):
            for at, part in enumerate(parts):
                part = commensurate(part, self.scale, bits > 15)
                if self.format.shifts is not None:
                    part = self._by_channel(step, part, self.format.shifts)
                shift = min(round(math.log2(self.scale / part.scale)), 62)
                if shift < 0:  # what is far beyond the range must not wrap on its way up
                    part = saturated(part, (2**(bits + 1) >> -shift) + 1)
                    shift = max(shift, -bits - 1)
                self._write(step, offset * self.pitch + at, part.ints, shift)
                largest = 2**bits - (self.slot.dtype.name == "sf16")
                self.bound = max(self.bound, min(shifted_bound(part.bound, shift), largest))

    def _write(self, step: Step, offset: Any, ints: Any, shift: int) -> None:
        pointer, low_bits = step.pointer(self.slot), self.format.low_bits
        if low_bits:
            ints, shift = kernels.rounded(ints, shift), 0
            kernels.write(pointer, offset + 1, ints & 2**low_bits - 1)
        kernels.write(pointer, offset, ints >> low_bits if low_bits else ints, shift)

    def _by_channel(self, step: Step, value: Fixed, shifts: Array) -> Fixed:
        """Each channel times its power of two, with one bit left to round."""
        down = round(math.log2(self.scale / value.scale)) - 1 - shifts
        room = max(0, -int(down.min()))
        value = saturated(value, 2**max(61 - room, 0) - 1)
        return Fixed((value.ints << room) >> step.constant(down + room), self.scale / 2,
                     max(1, shifted_bound(value.bound, int(down.min()))))

    def _normalized(self, step: Step, parts: list[Fixed]) -> list[Fixed]:
        """Shifts each row down only as far as its own peak needs, and stores what that spares."""
        bits, first = self.format.bits, parts[0]
        sizes = sf.abs(parts[0].ints)
        sizes = sizes if len(parts) == 1 else sf.maximum(sizes, sf.abs(parts[1].ints))
        needed = sf.maximum(sf.bit_length(step.row_peaks(sizes)) - bits, 0)
        static = round(math.log2(self.scale / first.scale))
        allowed = static + first.exponent
        if first.bound > 2**(bits + static):
            count_saturation(needed > allowed)
        shift = sf.minimum(needed, allowed)

        assert self.exponents
        offset, mask = step.locate(Addresses.dense(self.exponents.shape), step.index)
        sf.store(step.pointer(self.exponents) + offset, allowed - shift, mask)
        # The peak may round up to 2**bits, which is no overflow.
        half, largest = (1 << shift) >> 1, 2**bits - 1
        return [Fixed(sf.clamp((each.ints + half) >> shift, -largest, largest), self.scale, largest)
                for each in parts]

"""Buffers, and the two ways to make one from an array: to copy it, or to borrow it."""
from __future__ import annotations

import contextlib
import weakref
from types import SimpleNamespace
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import as_array, copy_of
from ._devices import Device, device_named
from ._dtypes import DType, checked, int64, sf16
from ._errors import SFLaunchError
from ._fixed import reals_in
from ._places import here, this_thread
from ._values import DTYPES, Shape, sizes
from ._values import wrap as wrap_item

DLPACK_CPU = (1, 0)


class Buffer:
    """A view of sf16 codes, or of ints, on a device. `upload`, `wrap` and `alloc` make one.

    It is indexed as a NumPy array is. An element is a scalar, and a slice shares the memory.
    """

    __slots__ = ("_handle", "_sound", "__weakref__")

    def __init__(self, handle: _core.Buffer, sound: _core.Sound | None = None) -> None:
        if not isinstance(handle, _core.Buffer):
            raise TypeError("make a buffer with sf.upload, sf.wrap or sf.alloc")
        self._handle, self._sound = handle, sound or _core.Sound()

    @property
    def rate(self) -> int | None:
        """Its sample rate in hertz, for `write`: its own, or that of the sounds it came from."""
        return self._sound.rate

    @rate.setter
    def rate(self, hertz: int | None) -> None:
        self._sound.rate = hertz

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._handle.shape)

    @property
    def size(self) -> int:
        return self._handle.size

    @property
    def dtype(self) -> DType:
        dtype: DType = DTYPES[self._handle.element_type]
        return dtype

    @property
    def device(self) -> Device:
        return Device(self._handle.device.name)

    @property
    def writable(self) -> bool:
        """A kernel that stores to a buffer that is not is refused before its launch."""
        return self._handle.writable

    @property
    def codes(self) -> npt.NDArray[np.signedinteger[Any]]:
        """Its memory, with no copy: the codes of sf16, or the ints. Writes reach the buffer."""
        self._handle.check_host_access()
        array = self._memory()
        if this_thread.lent is not None:
            this_thread.lent.append((weakref.ref(array), self._handle))
        return array

    def _memory(self) -> npt.NDArray[np.signedinteger[Any]]:
        storage = self.dtype._storage
        return np.asarray(SimpleNamespace(owner=self._handle, __array_interface__={
            "version": 3, "typestr": storage.str, "shape": self.shape,
            "strides": tuple(stride * storage.itemsize for stride in self._handle.strides),
            "data": (self._handle.address, not self.writable)}))

    @property
    def values(self) -> npt.NDArray[Any]:
        """A copy, as float64 or as the ints. It is read-only, since a write would be lost."""
        values = self.__array__()
        values.flags.writeable = False
        return values

    @property
    def T(self) -> Buffer:
        """A view with the axes in reverse. Only a contiguous buffer launches: see `copy`."""
        return Buffer(self._handle.transpose(), self._sound.for_view())

    def reshape(self, *shape: Any) -> Buffer:
        """A view of a contiguous buffer. One size may be -1."""
        resolved = np.broadcast_to(0, self.shape).reshape(*shape).shape
        return Buffer(self._handle.reshape(resolved), self._sound.for_view())

    def copy(self) -> Buffer:
        """A contiguous, writable copy on the same device."""
        return Buffer(self._handle.copy(), self._sound.detached())

    def set_rate(self, hertz: int) -> None:
        """Sets `rate`."""
        self.rate = hertz

    def __len__(self) -> int:
        return len(self._memory())

    def __getitem__(self, index: Any) -> Any:
        refuse_inside_kernel("reads")
        whole = self._memory()
        picked = np.asarray(whole[index])
        if picked.size == 0 or np.may_share_memory(picked, whole):
            skipped = (picked.ctypes.data - whole.ctypes.data) // whole.itemsize
            strides = [stride // whole.itemsize for stride in picked.strides]
            part = Buffer(self._handle.view(skipped, picked.shape, strides))
        else:
            self._handle.check_host_access()
            part = wrap(picked, self.dtype, device=self.device)
        part._sound = self._sound.for_view()
        return part if part.shape else wrap_item(part._handle.first_element())

    def __setitem__(self, index: Any, values: Any) -> None:
        refuse_inside_kernel("writes")
        source = upload(values, dtype=self.dtype).codes
        self.codes[index] = source.item() if source.size == 1 else source

    def __array__(self, dtype: npt.DTypeLike = None, copy: bool | None = None) -> npt.NDArray[Any]:
        """NumPy's functions see its values."""
        if copy is False:
            raise ValueError("a buffer's values are a copy; its memory is `.codes`")
        if self.dtype is not sf16:
            return np.array(self.codes, dtype, order="C")
        # A kernel reads the code -32768 so too.
        return np.asarray(np.maximum(self.codes, -32767) / 32768, dtype, order="C")

    def __dlpack__(self, *, stream: None = None, max_version: tuple[int, int] | None = None,
                   dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> Any:
        """Shares its codes or ints."""
        if stream is not None or dl_device not in (None, DLPACK_CPU):
            raise BufferError("a buffer is in the CPU's memory, and has no stream")
        try:
            return (self.copy() if copy else self)._handle.to_dlpack(
                max_version is not None and max_version[0] >= 1, bool(copy))
        except SFLaunchError as error:
            raise BufferError(str(error)) from None

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self.codes, self.dtype, self.device, self._sound)

    def __str__(self) -> str:
        return str(self._handle)

    def __repr__(self) -> str:
        parts = [str(self).replace("\n", "\n" + " " * len("Buffer("))]
        if "..." in parts[0]:
            parts.append(f"shape={self.shape}")
        if self.dtype is not sf16:
            parts.append(f"dtype={self.dtype}")
        if self.device != Device():
            parts.append(f"device={self.device.name!r}")
        return f"Buffer({', '.join(parts)})"


def refuse_inside_kernel(verb: str) -> None:
    if this_thread.sources:
        here().fail(f"a kernel {verb} only the buffers that are its arguments; pass this one in")


def unpickle(codes: npt.NDArray[Any], dtype: DType, device: Device,
             sound: _core.Sound | int | None) -> Buffer:
    buffer = Buffer(wrap(codes, dtype, device=device)._handle.copy())
    if isinstance(sound, _core.Sound):
        buffer._sound = sound.detached()
    else:  # pickles of earlier releases have only the rate
        buffer.rate = sound
    return buffer


def upload(values: Any, codes: bool = False, dtype: DType | None = None, *,
           device: Device | str | None = None) -> Buffer:
    """A copy of an array, of nested lists or of a buffer.

    Numbers are quantized, through the policy. With `codes`, they are the codes themselves. With
    an int dtype they are ints, and one that does not fit is refused. What `fixed` gave is ints,
    by default `int64`, and the buffer remembers its reals.
    """
    reals = reals_in(values) if dtype is not sf16 or codes else None
    if reals is not None and dtype is None and not codes:
        dtype = int64
    dtype, sound = checked(dtype), None
    if isinstance(values, Buffer):
        if not codes and values.dtype is not dtype and sf16 in (values.dtype, dtype):
            raise SFLaunchError(f"a buffer of {values.dtype.name} becomes one of {dtype.name} only "
                                f"by its codes: sf.upload(x, codes=True, dtype={dtype})")
        if values.dtype is dtype and device_named(device).name == values.device.name:
            return values.copy()
        # The copy reads the code -32768 as a kernel would.
        values, codes, sound = values.copy().codes, True, values._sound.detached()
    array = as_array(values)
    flat = copy_of(array, codes, dtype, device_named(device))
    if reals is not None:
        flat = flat.with_reals(reals)
    return Buffer(flat.reshape(array.shape), sound)


def wrap(array: Any, dtype: DType | None = None, *, device: Device | str | None = None,
         writable: bool | None = None) -> Buffer:
    """Borrows an array's memory, with no copy, and keeps the array alive.

    It holds sf16 codes as int16, or the ints of `dtype`, and may be read-only. Besides NumPy's
    arrays, it takes whatever has the buffer protocol or DLPack. `writable` is as for `from_dlpack`.
    """
    dtype = checked(dtype)
    refuse_masked(array)
    if isinstance(array, Buffer):
        array = array.codes
    if not isinstance(array, np.ndarray):
        if not _core.has_memory(array) and hasattr(array, "__dlpack__"):
            return from_dlpack(array, dtype, device=device, writable=writable)
        try:
            array = np.asarray(memoryview(array))
        except TypeError:
            raise SFLaunchError(f"sf.wrap borrows an array's memory, and {type(array).__name__} "
                                "has none; sf.upload copies it") from None
    if array.dtype != dtype._storage:
        raise SFLaunchError(f"sf.wrap needs an array of {dtype._storage}"
                            f"{' codes' if dtype is sf16 else ''}, not of {array.dtype}; "
                            f"{instead_of_wrapping(array.dtype)}")
    if writable and not array.flags.writeable:
        raise SFLaunchError("this memory is read-only; sf.upload copies it")
    if writable is False:
        array = np.lib.stride_tricks.as_strided(array, writeable=False)
    return Buffer(device_named(device).borrow(array, dtype._element))


def refuse_masked(array: object) -> None:
    if isinstance(array, np.ma.MaskedArray):
        raise SFLaunchError("a kernel would not see a masked array's mask; borrow its .data, or "
                            "upload its .filled(value)")


def instead_of_wrapping(storage: np.dtype[Any]) -> str:
    if storage in (np.int16, np.int32, np.int64):
        return f"for ints, write sf.wrap(array, dtype=sf.{storage})"
    if storage.kind in "iu":
        return "sf.upload(array, codes=True) copies codes"
    return "sf.upload(array) copies and quantizes values"


def capsule_of(tensor: Any) -> object:
    """A producer tells of an option that it does not know by a TypeError."""
    for options in {"max_version": (1, 0), "copy": False}, {"max_version": (1, 0)}:
        with contextlib.suppress(TypeError):
            return tensor.__dlpack__(**options)
    return tensor.__dlpack__()


def from_dlpack(tensor: Any, dtype: DType | None = None, *, device: Device | str | None = None,
                writable: bool | None = None) -> Buffer:
    """As `wrap`, through DLPack 1.x or the protocol before it.

    That older one cannot say whether memory may be written, so it is read-only unless `writable`.
    """
    refuse_masked(tensor)
    element = checked(dtype)._element
    buffer = Buffer(device_named(device).from_dlpack(capsule_of(tensor), element, bool(writable)))
    if writable in (None, buffer.writable):
        return buffer
    return wrap(buffer, dtype, device=device, writable=writable)


def alloc(shape: Shape, dtype: DType | None = None, *,
          device: Device | str | None = None) -> Buffer:
    """A buffer of zeros."""
    return Buffer(device_named(device).alloc(sizes(shape), checked(dtype)._element))

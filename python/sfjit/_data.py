"""Buffers to try a kernel on, and buffers in files."""
from __future__ import annotations

import operator
import os

import numpy as np

from . import _core
from ._buffers import Buffer, upload
from ._dtypes import DType, checked
from ._errors import SFLaunchError
from ._settings import errstate
from ._values import Shape, sizes


def random(shape: Shape, seed: int = 0, scale: float = 1) -> Buffer:
    """A buffer of values spread evenly over -scale..scale, the same for a seed as in the REPL."""
    if not 0 <= scale <= 1:
        raise SFLaunchError(f"the scale is 0 to 1, not {scale}")
    with errstate(all="ignore"):
        largest = upload(scale).codes.item()
    return Buffer(_core.random_buffer(sizes(shape), operator.index(seed) % 2**64, largest))


def linspace(start: float, stop: float, num: int = 50) -> Buffer:
    """A buffer of evenly spaced values, both ends included."""
    return upload(np.linspace(float(start), float(stop), num))


def read(path: str | os.PathLike[str], dtype: DType | None = None) -> Buffer:
    """A buffer from a .npy, .csv, .txt or .wav file, or from x.npz:name or x.csv:heading."""
    from . import _files
    return Buffer(*_files.read(os.fsencode(path), checked(dtype)._element))


def write(path: str | os.PathLike[str], buffer: Buffer, rate: int | None = None) -> None:
    """Saves a buffer as .npy, .csv or .wav.

    Sound has `rate`, or else the buffer's, or else 48 kHz.
    """
    from . import _files
    if not isinstance(buffer, Buffer):
        raise SFLaunchError(f"sf.write takes a path and a buffer, not {type(buffer).__name__}")
    sound = buffer._sound.for_view()
    if rate is not None:
        sound.rate = rate
    _files.write(os.fsencode(path), buffer._handle, sound)

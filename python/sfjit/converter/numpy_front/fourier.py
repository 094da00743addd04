"""np.fft's transforms along one axis."""
from __future__ import annotations

from typing import Any

import numpy as np

from ..graph import Refusal
from ..ops.fourier import SIZES, real_transform, transform
from .elementwise import real, real_node
from .tensor import FUNCTIONS, Function, Tensor, implements


def along_axis(inverse: bool, is_real: bool) -> Function:
    def function(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None) -> Any:
        x: Any = np.moveaxis(a, axis, -1)
        if n is None:
            n = 2 * (x.shape[-1] - 1) if inverse and is_real else x.shape[-1]
        if n not in SIZES:
            raise Refusal(f"it takes a power of two from {SIZES[0]} to {SIZES[-1]} points, and not "
                          f"{n}; pad to one, as in np.fft.rfft(x, 512)")
        powers = {None: inverse, "backward": inverse, "ortho": 0.5, "forward": not inverse}
        if norm not in powers:
            raise Refusal(f"norm is 'backward', 'ortho' or 'forward', not {norm!r}")

        y: Any
        if is_real and inverse:
            # Each bin stands for its mirror image too, but for the two at the ends.
            x = x[..., :n // 2 + 1]
            x = x * np.where(np.arange(x.shape[-1]) % (n // 2), 2, 1)
            y = real(Tensor(transform(x.node, int(n), True)))
        elif is_real:
            y = Tensor(real_transform(real_node(x[..., :n]), int(n)))
        else:
            y = Tensor(transform(x[..., :n].node, int(n), inverse))
        return np.moveaxis(y / n**powers[norm] if powers[norm] else y, -1, axis)
    return function


@implements(FUNCTIONS, "fft2")
def fft2(a: Any, norm: Any = None) -> Any:
    return np.fft.fft(np.fft.fft(a, norm=norm), axis=-2, norm=norm)


@implements(FUNCTIONS, "ifft2")
def ifft2(a: Any, norm: Any = None) -> Any:
    return np.fft.ifft(np.fft.ifft(a, norm=norm), axis=-2, norm=norm)


FUNCTIONS.update({"fft": along_axis(False, False), "ifft": along_axis(True, False),
                  "rfft": along_axis(False, True), "irfft": along_axis(True, True)})

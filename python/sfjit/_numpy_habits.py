"""What to write in a kernel for a function of NumPy's."""
from __future__ import annotations

from typing import NoReturn

from . import _core
from ._places import here

SPELLINGS = {
    "sum max min argmax argmin cumsum sqrt": "sf.{}(v)",
    "maximum minimum": "sf.{}(a, b)",
    "add.reduce": "sf.sum(v)",
    "amax maximum.reduce": "sf.max(v)",
    "amin minimum.reduce": "sf.min(v)",
    "absolute fabs": "abs(v)",
    "negative": "-v",
    "square power": "v * v",
    "where select": "sf.where(mask, a, b)",
    "clip": "sf.clamp(v, low, high)",
    "dot matmul inner vdot einsum tensordot":
        "sf.dot(a, b) for matrices, or sf.sum(a * b) for vectors",
    "outer": "a[:, None] * b[None, :]",
    "mean average": "sf.sum(v * (1 / n)) for n lanes",
    "any all count_nonzero": "sf.sum(sf.where(mask, 1, 0)), and compare that",
    "logical_and logical_or logical_xor logical_not invert": "&, |, ^ or ~",
    "transpose swapaxes": "v.T",
    "flip roll take repeat tile concatenate stack diff convolve correlate":
        "loads at the offsets that you need, as in x[n - 1 - i] or x[(i + 1) % n]",
}


def refuse_numpy(name: str) -> NoReturn:
    advice = next((f"write {spelling.format(name)}" for names, spelling in SPELLINGS.items()
                   if name in names.split()), _core.instead_of_function(name))
    here().fail(f"np.{name} cannot take a traced value; "
                f"{advice or 'compute with its operators and the sf. functions'}")

"""Factors a filter b(z) / a(z) into second-order sections."""
from __future__ import annotations

import numpy as np

from .graph import Array


def quadratics(coefficients: Array, count: int) -> list[Array]:
    """So many factors in 1/z. Their product is the polynomial over its first coefficient not 0."""
    delay = int(np.argmax(coefficients != 0))
    roots = np.roots(coefficients)
    factors = [np.array([1, -2 * each.real, abs(each)**2]) for each in roots[roots.imag > 0]]
    linear = [[1, -each] for each in np.sort(roots[roots.imag == 0].real)] + [[0, 1]] * delay
    linear += [[1, 0]] * (2 * (count - len(factors)) - len(linear))
    return factors + [np.convolve(a, b) for a, b in zip(linear[::2], linear[1::2])]


def sections_of(b: Array, a: Array) -> Array:
    """For a[0] = 1. Each next section keeps the response so far as flat as any would, since a peak
    in it costs bits, and so does one in the rest."""
    count = max(b.size, a.size) // 2
    zeros, poles = quadratics(b, count), quadratics(a, count)
    grid = np.exp(-1j * np.pi * np.linspace(0, 1, 1024)**2)

    def levels(factor: Array) -> Array:
        return np.asarray(np.log(np.abs(np.polyval(factor[::-1], grid)) + 1e-12))

    rows = []
    for pole in sorted(poles, key=lambda each: -float(each[2])):  # the sharpest chooses first
        nearest = np.argmin([(levels(each) - levels(pole)).max() for each in zeros])
        rows.append(np.concatenate([zeros.pop(nearest), pole]))

    gains = [levels(row[:3]) - levels(row[3:]) for row in rows]
    ordered, so_far, rest = [], 0 * gains[0], sum(gains)
    while rows:
        best = np.argmin([(so_far + each).max() + (rest - each).max() for each in gains])
        so_far, rest = so_far + gains[best], rest - gains.pop(best)
        ordered.append(rows.pop(best))
    ordered[0][:3] *= b[np.argmax(b != 0)]
    return np.array(ordered)

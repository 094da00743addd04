"""Each op that sf.convert takes, against NumPy's own, in 16 bits and in more."""
import math
import site

import numpy as np
import pytest
import sfjit as sf
from designs import snr_db

rng = np.random.default_rng(24)
X, Y = rng.normal(size=(2, 4, 3, 5, 16))
W, MASK = rng.normal(size=(16, 7)), rng.random(16) < 0.5
ERF = np.frompyfunc(math.erf, 1, 1)


def assigned(x, y):
    z = np.zeros_like(x)
    z[..., 2:9] = y[..., :7]
    z[0, MASK[:5]] += 1
    z[z > 1] = 0.5
    z *= x
    return z


def accumulated(x, y):
    total = np.zeros(16)
    for row in x[0]:
        total += row * y[0, 0]
    return total


DESIGNS = [
    lambda x, y: (x + 3, 2 - y, x - y, -x, +x, x * y[0], x / 7, 2 / (y * y + 1), x / (abs(y) + 1)),
    lambda x, y: (x**2, x**3, x**17, abs(x)**0.3, (1 + x * x)**-2, 3**x, (2 + np.tanh(x))**y, x**0),
    lambda x, y: (np.sqrt(abs(x)), np.cbrt(x), np.hypot(x, y), np.reciprocal(x * x + 0.5)),
    lambda x, y: (np.exp(x), np.exp2(x), np.expm1(x), np.logaddexp(x, y)),
    lambda x, y: [f(x * x + 1e-3) for f in (np.log, np.log2, np.log10, np.log1p)],
    lambda x, y: [f(x) for f in (np.sin, np.cos, np.tanh, np.sinh, np.cosh, np.sinc, np.i0)],
    lambda x, y: [f(np.tanh(x) * 0.9) for f in (np.tan, np.arcsin, np.arccos, np.arctanh)],
    lambda x, y: (np.arctan(x * 50), np.arctan2(x, y), np.arcsinh(x), np.arccosh(x * x + 1.1)),
    lambda x, y: (np.tanh(x * 1000 + y), np.sin(x * 30), np.polyval([1, -2, 5], x), np.degrees(x)),
    lambda x, y: (np.maximum(x, y), np.fmin(x, 0.3), x.clip(-1, W[:, 0]), np.clip(x, 0, np.inf)),
    lambda x, y: (np.where(x > y, x, y), np.where(MASK, x, 1), np.where(x >= 0, x, 0.01 * x)),
    lambda x, y: (x * ((x > 0) | (x <= -9)), abs(x) * np.sign(x), np.copysign(x, x)),
    lambda x, y: (x > 99, (x < 99) ^ (y != 77), np.logical_not(x < -99), (x > 99).any(0)),
    lambda x, y: (x @ W, W.T @ x[0, 0], x[0, 0] @ y[0, 0], x @ y.swapaxes(1, 2), x[0].T @ y),
    lambda x, y: (np.dot(x, W), np.inner(x, y[0]), np.outer(x[0, 0], y[0, 0]), np.vdot(x, y)),
    lambda x, y: (np.tensordot(x, y, ([0, 2], [0, 2])), np.einsum("abc,abd,ce->ed", x, y, W)),
    lambda x, y: (np.einsum("...i,ij", x, W), np.einsum("ijk->ki", x), np.tensordot(x, y[0])),
    lambda x, y: (x.sum(), x.sum((0, 2), keepdims=True), (x * y).mean(-1), (x * W[:, 0]).sum(1)),
    lambda x, y: (x.var(1, ddof=1), np.std(x), x.max(-1), np.amin(x, (0, 1)), np.ptp(x, 0)),
    lambda x, y: (x.prod(1), x.cumsum(-1), np.diff(x, 2), np.add.reduce(x), np.maximum.reduce(x)),
    lambda x, y: [np.linalg.norm(x, order, -1) for order in (None, 1, 3, np.inf)],
    lambda x, y: [np.convolve(x[0, 0], W[:4, 0], mode) for mode in ("full", "same", "valid")],
    lambda x, y: (x[1, ::-2, 3:], x[..., None], x[:, [4, 0, 0]], x[..., MASK], x[0, 1, 2], x.T),
    lambda x, y: (x.reshape(5, -1), x.T.ravel(), np.roll(x, 5), np.tile(x[0], 2), np.flip(x), x),
    lambda x, y: (*np.split(x, [3], -1), np.fft.fftshift(x), np.take(x, [1, 1], 1), x.diagonal()),
    lambda x, y: (np.concatenate([x, y * 100, np.ones((1, 5, 16))]), np.stack([x, x > 99], -1)),
    lambda x, y: (np.hstack([x, y]), np.vstack([x[0], W.T]), np.append(x, 2), np.sum([*x][0])),
    lambda x, y: (np.pad(x, 1), np.pad(x, ((0, 1), (0, 0), (2, 3)), "reflect"), np.ones_like(x)),
    lambda x, y: ((z := x + 1j * y), z * z, z / (z + 9), z * 2j, z.conj() + 1, abs(z), np.angle(z)),
    lambda x, y: ((z := x + 1j * y) @ (W + 1j), z.sum(0), np.exp(z), np.log(z + 9), z[::2].imag),
    lambda x, y: (np.fft.fft(x), np.fft.ifft(x + 1j * y, 32), np.fft.rfft(x, norm="ortho")),
    lambda x, y: (np.fft.irfft(x + 1j * y, 16), np.fft.irfft(x, 64), np.fft.rfft(x, 32, axis=1)),
    lambda x, y: (np.fft.rfft(x, 4096), np.fft.ifft2(x[0, :1] * y[0, 0, :, None] * 1j)),
    lambda x, y: (np.fft.fft(np.ones_like(x) * W[:, 0]) * y, ERF(x).astype(float)),
    assigned, accumulated,
]


@pytest.mark.parametrize("wanted", [50, 100])
@pytest.mark.parametrize("design", DESIGNS, ids=lambda each: each.__code__.co_firstlineno)
def test_op(design, wanted):
    fixed = sf.convert(design, list(zip(X, Y)), snr_db=wanted)

    def outputs(function):
        calls = [function(x.copy(), y.copy()) for x, y in zip(X, Y)]
        return [np.array(each) * 1 for each in (zip(*calls) if fixed.outputs[1:] else [calls])]

    for at, (got, exact) in enumerate(zip(outputs(fixed), outputs(design), strict=True)):
        assert got.shape == exact.shape and snr_db(got, exact) >= wanted, at


def installed(source):
    """A function, as one of SciPy's would be."""
    file = f"{site.getsitepackages()[0]}/library.py"
    return eval(compile(source, file, "eval"), {"__name__": "library", "__file__": file, "np": np})


def view_changed_in_place(x):
    part = x[:2]
    part += 1
    return x


@pytest.mark.parametrize("design, cause", [
    (lambda x: np.sort(x), "sf.convert has no np.sort"),
    (lambda x: np.linalg.inv(x), "has no np.linalg.inv"),
    (lambda x: np.floor(x), "has no np.floor"),
    (lambda x: x % 2, "has no np.remainder"),
    (lambda x: x.argmax(), "has no 'argmax'"),
    (lambda x: x.astype(int), "computes with reals"),
    (lambda x: np.add(x, 1, where=MASK), "has no where="),
    (lambda x: x.sum(initial=1), "initial"),
    (lambda x: x if x.max() > 1 else -x, "control flow cannot depend on it. Choose with np.where"),
    (lambda x: max(x[0, 0], 0), "no truth value"),
    (lambda x: x * float(x[0, 0]), "no Python number"),
    (lambda x: x[x > 0], "an index cannot depend on the data"),
    (lambda x: np.array([x, x]), "join arrays with np.stack"),
    (lambda x: installed("lambda x: np.asarray(x)")(x), "cannot become a NumPy array"),
    (lambda x: np.where(x > 0), "no fixed shape"),
    (lambda x: x + np.ones(3), "shape mismatch"),
    (lambda x: x @ W.T, r"the shapes \(5, 16\) and \(7, 16\) do not match"),
    (lambda x: x[7], "out of bounds"),
    (lambda x: x[:0], r"shape \(0, 16\)"),
    (lambda x: x * np.nan, "holds NaN"),
    (lambda x: x + np.inf, "infinity"),
    (lambda x: x / 0, "divides by a constant that is 0"),
    (lambda x: np.log(x), "log gives NaN on the sample at index 0"),
    (lambda x: np.log(x * 0 + np.maximum(x, 0)), "log gives infinity"),
    (lambda x: np.maximum(x * 1j, 0), "takes real values"),
    (lambda x: np.fft.fft(x, 24), "a power of two from 16 to 4096 points, and not 24"),
    (lambda x: np.sin(x * 1e6), "sin is not smooth enough"),
    (lambda x: np.broadcast_to(x, (10**6, 5, 16)), "from 1 to 16,777,216 elements"),
    (lambda x: W, "nothing that depends on its inputs"),
    (lambda x: None, "expected numbers, not NoneType"),
    (view_changed_in_place, "must not change an array through a view"),
])
def test_errors_are_at_the_users_line(design, cause):
    with pytest.raises(sf.SFCompileError, match=cause) as caught:
        sf.convert(design, X[:, 0])
    assert (caught.value.file, caught.value.line) == (__file__, design.__code__.co_firstlineno)

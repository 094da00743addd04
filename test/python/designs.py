"""Draws float designs at random, from all the ops that sf.convert takes."""
import numpy as np

import sfjit as sf

HOP = 8


def snr_db(got, exact):
    exact = np.asarray(exact)
    signal, noise = np.sum(abs(exact)**2), np.sum(abs(np.asarray(got) * 1.0 - exact)**2)
    return 10 * np.log10(signal / noise) if signal and noise else -np.inf if noise else np.inf


def stable_section(rng):
    radius, angle = 1 - 10**rng.uniform(-3, -0.2), 10**rng.uniform(-2, 0.49)
    return [*rng.normal(size=3) * (1 - radius)**0.5, 1, -2 * radius * np.cos(angle), radius**2]


def size_of(x):
    return float(np.sqrt(np.mean(abs(x)**2))) or 1


def of_one_value(rng, x):
    unit, floor = size_of(x), size_of(x) * 10**rng.uniform(-4, 0)
    gain, power, k = rng.uniform(0.2, 3) / unit, rng.uniform(-1.5, 2.5), int(rng.integers(2, 6))
    return [
        abs, np.negative, np.square, np.cbrt, np.sign, lambda x: x**k, lambda x: x * -37.5,
        lambda x: np.sqrt(abs(x)), lambda x: (abs(x) + floor)**power,
        lambda x: 1 / np.sqrt(x * x + floor**2), lambda x: x / (abs(x) + floor),
        lambda x: np.log(x * x + floor**2), lambda x: np.log2(abs(x) + floor),
        lambda x: 20 * np.log10(np.maximum(x, floor)), lambda x: np.log1p(abs(x) * gain),
        lambda x: np.exp(np.clip(x * gain, -9, 3)), lambda x: 2**-abs(x * gain),
        lambda x: 1 / (1 + np.exp(-x * gain)), lambda x: np.logaddexp(0, x * gain),
        lambda x: np.tanh(x * gain * k), lambda x: np.sin(x * gain * k), lambda x: np.cos(x * gain),
        lambda x: np.arctan(x * gain), lambda x: np.arcsinh(x * gain), lambda x: np.sinc(x * gain),
        lambda x: np.arcsin(np.tanh(x * gain)), lambda x: np.cosh(np.clip(x * gain, -3, 3)),
        lambda x: np.expm1(np.minimum(x * gain, 1)), lambda x: np.maximum(x, 0),
        lambda x: np.clip(x, -unit, floor), lambda x: np.where(x > floor, x, 0.1 * x),
        lambda x: x * ((x > -unit) & ~(x >= unit)), lambda x: np.exp(1j * gain * x)]


def with_constants(rng, x):
    unit = size_of(x)
    shape = [size if rng.random() < 0.6 else 1 for size in x.shape]
    c = rng.normal(size=shape) * 10**(rng.uniform(-1, 1, shape) * rng.choice([0, 2]))
    z = c * np.exp(1j * rng.uniform(0, 7, shape))
    return [lambda x: x * c, lambda x: x + c * unit, lambda x: unit - x, lambda x: x * z,
            lambda x: x / (abs(c) + 0.1), lambda x: np.where(c > 0, x, unit)]


def of_complex(rng, x):
    floor = size_of(x) * 10**rng.uniform(-3, 0)
    return [abs, np.real, np.imag, np.conj, lambda x: abs(x)**2, lambda x: x * x,
            lambda x: x / (abs(x) + floor), lambda x: np.angle(x + 9 * size_of(floor)),
            lambda x: np.log(abs(x)**2 + floor**2), lambda x: x.real**2 + x.imag**2]


def moves(rng, x):
    axis, length = int(rng.integers(x.ndim)), x.shape[-1]
    picks, order = rng.integers(0, length, rng.integers(1, 40)), rng.permutation(x.ndim)
    widths = [(0, 0)] * (x.ndim - 1) + [tuple(rng.integers(0, 5, 2))]
    return [
        lambda x: x.transpose(order), np.ravel, lambda x: x[..., ::-1], lambda x: x[..., ::3],
        lambda x: x[..., picks], lambda x: x[None], lambda x: np.roll(x, 3, axis),
        lambda x: x.reshape(*x.shape[:-1], np.gcd(length, 4), -1), lambda x: np.pad(x, widths),
        lambda x: np.pad(x, widths, "edge"), lambda x: np.pad(x, widths, constant_values=0.5),
        lambda x: np.concatenate([x, x * 0.01], axis), lambda x: np.stack([x, -x], axis),
        lambda x: np.repeat(x, 2, axis)]


def sums(rng, x):
    axis, keeps, length = int(rng.integers(x.ndim)), bool(rng.integers(2)), x.shape[-1]
    columns = int(rng.integers(1, 70))
    w = rng.normal(size=(length, columns)) * 10**rng.uniform(-2, 0, columns)
    band = w * (abs(np.arange(length)[:, None] / length - np.arange(columns) / columns) < 0.05)
    found = [lambda x: x @ w, lambda x: x @ band, lambda x: x @ w[:, 0],
             lambda x: x.sum(axis, keepdims=keeps), lambda x: np.mean(x, axis, keepdims=keeps),
             lambda x: x - x.mean(-1, keepdims=True), lambda x: np.std(x, axis, keepdims=keeps),
             lambda x: np.linalg.norm(x, axis=axis), lambda x: np.sum(x * x)]
    if length < 200:
        found += [lambda x: np.cumsum(x, -1), lambda x: np.einsum("...i,...j->...j", x, x)]
    if x.ndim > 1 and x.shape[-2] < 50:
        found += [lambda x: x @ np.swapaxes(x, -1, -2)]
    if x.dtype.kind != "c":
        found += [lambda x: x.max(axis, keepdims=keeps), lambda x: np.min(x, axis)]
    return found


def transforms(rng, x):
    n, axis = 16 << int(rng.choice([0, 1, 2, 3, 4, 5, 6, 7, 8], p=np.arange(9, 0, -1) / 45)), -1
    if x.ndim > 1 and rng.random() < 0.2:
        axis = 0
    norm = rng.choice([None, "ortho", "forward"])
    return [lambda x, f=f: f(x, n, axis, norm) for f in [np.fft.fft, np.fft.ifft, np.fft.irfft]
            + [np.fft.rfft] * (x.dtype.kind != "c")]


def filters(rng, x):
    """Each has time along its last axis, so that a whole signal in one call is its reference."""
    sos = np.array([stable_section(rng) for _ in range(rng.integers(1, 5))])
    b, a = np.convolve(sos[0, :3], sos[-1, :3]), np.convolve(sos[0, 3:], stable_section(rng)[3:])
    h, size = rng.normal(size=rng.integers(1, 120)), int(rng.integers(4, 40))
    up, down = int(rng.choice([1, 1, 2, 3, 20])), int(np.gcd(x.shape[-1], rng.integers(1, 9)))
    window, hop = np.hanning(size + 2)[1:-1], int(np.gcd(x.shape[-1], HOP))
    mask, floor, signal = rng.random(33), size_of(x) * 10**rng.uniform(-2, 1), sf.signal

    def gated(bins):
        power = abs(bins)**2
        return bins * (power / (power + floor**2))

    return [lambda x: signal.sosfilt(sos, x), lambda x: signal.lfilter(b, a, x),
            lambda x: signal.lfilter(h, 1, x), lambda x: signal.lfilter(h, sos[0, 3:], x),
            lambda x: signal.upfirdn(h, x, up, down),
            lambda x: signal.overlap_add(signal.frames(x, size, hop) * window, hop),
            lambda x: signal.overlap_add(np.fft.irfft(mask * np.fft.rfft(
                signal.frames(x, size, hop) * window, 64)), hop),
            lambda x: signal.overlap_add(np.fft.irfft(gated(np.fft.rfft(
                signal.frames(x, size, hop) * window, 64))), hop),
            lambda x: signal.frames(x, size, hop)]


def of_two(rng, x, y):
    if np.broadcast(x).shape[-y.ndim:] != y.shape or not y.ndim:
        y_of = np.mean
    else:
        def y_of(y):
            return y
    ratio = size_of(x) / size_of(y_of(y))
    found = [lambda x, y: x + ratio * y_of(y), lambda x, y: x - y_of(y), lambda x, y: x * y_of(y),
             lambda x, y: x / (abs(y_of(y)) + size_of(1 / ratio))]
    if "c" not in (x.dtype.kind, y.dtype.kind):
        found += [lambda x, y: np.maximum(x, ratio * y_of(y)), lambda x, y: np.hypot(x, y_of(y)),
                  lambda x, y: np.where(x > 0, x, y_of(y)), lambda x, y: x + 1j * y_of(y)]
    return found


class Design:
    """Some filters on a stream, and then ops on each call's block."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng([24, seed])
        channels = [(), (), (2,), (3, 2)][rng.integers(4)]
        shape = (int(rng.choice([3, 12])), *channels, HOP * int(rng.choice([1, 4, 13, 32])))
        levels = 10**rng.uniform(-3, 3) * 10**rng.uniform(-1, 0, (*shape[:-1], 1))
        self.samples = rng.normal(size=shape) * levels
        if rng.random() < 0.15:
            self.samples = self.samples + 1j * rng.normal(size=shape) * levels
        self.snr_db = float(rng.choice([30, 50, 60, 70, 85, 100]))

        self.filters, x = [], self.samples[0]
        while rng.random() < 0.4 and x.ndim == self.samples.ndim - 1 and x.size < 2000:
            self.filters.append(self.pick(filters(rng, x)[:6 if x.dtype.kind == "c" else 9]))
            x = self.filters[-1](x)
        self.steps, values = [], [x]
        for _ in range(rng.integers(0 if self.filters else 1, 7)):
            self.add_step(values)
        self.results = [-1] if rng.random() < 0.7 else [-1, int(rng.integers(len(values)))]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def add_step(self, values):
        x, other = values[-1], int(self.rng.integers(len(values)))
        families = [of_complex if x.dtype.kind == "c" else of_one_value] * 3
        families += [with_constants, None] + [moves, sums, transforms] * (x.ndim > 0)
        family = self.pick(families)
        function = self.pick(family(self.rng, x) if family else of_two(self.rng, x, values[other]))
        operands = [-1] if family else [-1, other]
        result = np.asarray(function(*(values[at] for at in operands)))
        if result.size <= 20000:
            self.steps.append((function, operands))
            values.append(result)

    def filtered(self, x):
        for function in self.filters:
            x = function(x)
        return x

    def finished(self, x):
        values = [x]
        for function, operands in self.steps:
            values.append(function(*(values[at] for at in operands)))
        return tuple(values[at] for at in self.results)

    def __call__(self, x):
        return self.finished(self.filtered(x))

    def reference(self):
        """Each call's outputs, by NumPy alone."""
        whole = self.filtered(np.concatenate(self.samples, -1))
        return [self.finished(each)
                for each in np.split(whole, len(self.samples), self.samples.ndim - 2)]

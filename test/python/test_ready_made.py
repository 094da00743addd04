"""sf.kernels, against NumPy's formulas."""
import pickle

import numpy as np
import pytest
import sfjit as sf
from designs import snr_db

rng = np.random.default_rng(24)
ready = sf.kernels


def noise(*shape, peak=16000):
    return rng.integers(-peak, peak, shape)


def as_complex(pairs):
    return pairs.codes[..., 0] + 1j * pairs.codes[..., 1]


@pytest.mark.parametrize("size", [16 << k for k in range(9)])
@pytest.mark.parametrize("inverse, real", [(False, False), (True, False), (False, True)])
def test_fft(size, inverse, real):
    x = sf.upload(noise(3, size) if real else noise(3, size, 2), codes=True)
    out, shift = sf.alloc((3, size // 2 + 1 if real else size, 2)), size.bit_length() // 2 + 1
    arguments = x, out, size, shift, inverse, real
    ready.fft[3](*arguments)
    exact = (np.fft.rfft(x.codes) if real else np.fft.ifft(as_complex(x), norm="forward")
             if inverse else np.fft.fft(as_complex(x)))
    assert snr_db(as_complex(out), exact / 2**shift) > 65
    assert ready.fft[3].check(*arguments) is None


def test_fft_scales_by_its_size_and_counts_what_saturates():
    x, out = sf.upload(np.full((64, 2), [30000, 0]), codes=True), sf.alloc((64, 2))
    ready.fft[1](x, out, SIZE=64)
    assert list(out.codes[0]) == [30000, 0] and abs(out.codes[1:]).max() <= 1
    with pytest.raises(sf.SFOverflowError):
        ready.fft[1](x, out, SIZE=64, SHIFT=5)
    with pytest.raises(sf.SFCompileError, match="power of two from 16 to 4096"):
        ready.fft[1](x, out, SIZE=48)


@pytest.mark.parametrize("terms", range(1, 17))
def test_a_stage_with_its_unit_fits_32_bits(terms):
    angles = np.linspace(0, np.pi, 4097)[:, None] * np.arange(terms)
    weights = np.rint(ready.fft_unit(terms) * np.array([np.cos(angles), np.sin(angles)]))
    assert abs(weights).sum(axis=(0, 2)).max() * 32768 < 0x7F000000


@pytest.mark.parametrize("up, down, count", [(1, 1, 1), (1, 1, 33), (1, 4, 81), (3, 2, 50),
                                             (160, 147, 3201), (147, 160, 700), (5, 1, 3)])
def test_resampler_goes_on_from_launch_to_launch(up, down, count):
    n, taps = 2500 // down * down, noise(count, peak=2000)
    x, past = noise(2, 2 * n, peak=8000), sf.alloc((2, -(-count // up)))
    got = []
    for block in np.split(x, 2, axis=1):
        out = sf.alloc((2, n // down * up))
        given = sf.upload(block, codes=True), sf.upload(taps, codes=True), past, out, n, count
        if up == down:
            ready.fir[2](*given)
        else:
            ready.resample[2](*given, up, down)
        got.append(out.codes)
    for channel, result in zip(x, np.concatenate(got, axis=1)):
        at = np.arange(result.size)[:, None] * down - np.arange(count)
        exact = np.where((at >= 0) & (at % up == 0), channel[at // up], 0) @ taps
        assert np.array_equal(result, (exact + 2**14) >> 15)


def test_resampler_does_not_drop_samples_silently():
    with pytest.raises(sf.SFInvalidError):
        ready.resample[1](sf.alloc(7), sf.alloc(4), sf.alloc(4), sf.alloc(3), 7, 4, 1, 2)


def test_sections_go_on_from_launch_to_launch_and_saturate():
    sos = np.array([[0.2, 0.1, 0.2, 1, -1.2, 0.6], [0.9, -1.8, 0.9, 1, -1.99, 0.99005]])
    x, past, got = noise(2, 600), sf.alloc((2, 8), sf.int64), []
    for block in np.split(x, 3, axis=1):
        got.append(sf.alloc((2, 200)))
        ready.sosfilt[2](sf.upload(block, codes=True), sf.upload(sf.fixed(sos, 30)), past, got[-1],
                         200, 2)
    y = np.pad(x.astype(float), ((0, 0), (2, 0)))
    for b0, b1, b2, _, a1, a2 in sos:
        u, y = y, np.zeros_like(y)
        for t in range(2, 602):
            y[:, t] = u[:, t - 2:t + 1] @ [b2, b1, b0] - y[:, t - 2:t] @ [a2, a1]
    assert abs(np.concatenate([each.codes for each in got], axis=1) - y[:, 2:]).max() < 0.6

    unstable, out = sf.upload(sf.fixed([1, 0, 0, 1, -2.5, 0], 30)), sf.alloc(200)
    with sf.errstate(over="ignore"):
        result = ready.sosfilt[1](sf.upload(np.full(200, 0.5)), unstable, sf.alloc(5, sf.int64),
                                  out, 200, 1)
    assert result.counters.saturated > 0 and (out.codes[1:] == 32767).all()


@pytest.mark.parametrize("bits", [4, 11, 16, 23, 30])
def test_functions_are_within_a_unit(bits):
    @sf.jit
    def apply(x, out):
        i = sf.arange(0, 4096)
        results = (ready.log2_of(x[i], bits), *ready.rsqrt_of(x[i], bits),
                   *ready.exp2_of(x[i] & 2**34 - 1, 33, bits=bits))
        for k, each in enumerate(results):
            out[k * 4096 + i] = each

    x = np.maximum(rng.integers(0, 2**63, 4096) >> rng.integers(0, 63, 4096), 1)
    x[:3] = 1, 2**63 - 1, 2**62
    out = sf.alloc((5, 4096), sf.int64)
    apply[1](sf.upload(x, dtype=sf.int64), out)
    log, root, shift, power, whole = out.codes
    assert abs(log - np.log2(x) * 2**bits).max() <= 1
    assert abs(root - 2.0**(bits + shift) / np.sqrt(x)).max() <= 1
    assert abs(power - 2**((x & 2**34 - 1) / 2**33 - whole + bits)).max() <= 1


@pytest.mark.parametrize("name, function, fractions, low", [
    ("log2", np.log2, (15, 11), 1), ("rsqrt", lambda x: x**-0.5, (15, 7), 1),
    ("exp2", np.exp2, (11, 15), -32767)])
def test_function_kernels_on_every_code(name, function, fractions, low):
    codes = np.arange(low, 0 if low < 0 else 32768)
    out = sf.alloc(codes.size)
    ready.kernel(name)[sf.cdiv(codes.size, 1024)](sf.upload(codes, codes=True), out, codes.size)
    assert abs(out.codes - function(codes / 2**fractions[0]) * 2**fractions[1]).max() <= 1


@pytest.mark.parametrize("name, code, error", [
    ("log2", 0, sf.SFInvalidError), ("rsqrt", 0, sf.SFZeroDivisionError),
    ("rsqrt", -1, sf.SFInvalidError), ("exp2", 1, sf.SFOverflowError),
    ("exp2", 32767, sf.SFOverflowError)])
def test_function_kernels_count_their_events(name, code, error):
    with pytest.raises(error):
        ready.kernel(name)[1](sf.upload([code], codes=True), sf.alloc(1), 1)


def test_python_and_the_language_reach_the_same_ops():
    text = """
@sf.jit
def both(x, out):
    sf.kernels.log2(x, out, 4)
    if x.dtype == sf.sf16:
        sf.kernels.write(out, 0, sf.kernels.rsqrt_of(sf.kernels.read(x, 1), bits=12)[0])
"""

    @sf.jit
    def both(x, out):
        sf.kernels.log2(x, out, 4)
        if x.dtype == sf.sf16:
            sf.kernels.write(out, 0, sf.kernels.rsqrt_of(sf.kernels.read(x, 1), bits=12)[0])

    def ops(kernel, dtype):
        listing = kernel[1].trace(sf.alloc(4, dtype), sf.alloc(4)).emit("portable-c")
        return [line for line in listing.splitlines() if "/*" not in line]

    loaded = sf.Module.from_source(text).both
    assert ops(both, sf.sf16) == ops(loaded, sf.sf16) != ops(loaded, sf.int16)
    assert ops(both, sf.int16) == ops(loaded, sf.int16)


def test_helpers_of_any_module():
    module = sf.Module.from_source("def pick(items, at=0):\n    return items[at]\n"
                                   "def table():\n    return {}\n")
    assert module.pick([None, ("a", 0.5, True)], at=1) == ("a", 0.5, True)
    assert module.pick(np.arange(3), 2) == 2
    with pytest.raises(sf.SFCompileError, match="gives a dict"):
        module.table()
    endless = []
    endless.append(endless)
    with pytest.raises(sf.SFCompileError, match="holds itself"):
        module.pick(endless)
    with pytest.raises(sf.SFCompileError, match="only inside a kernel"):
        ready.log2_of(3)
    assert pickle.loads(pickle.dumps(ready.fft)).name == "fft"

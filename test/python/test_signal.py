"""sf.signal, against the formulas that define SciPy's functions, plain and converted."""
import numpy as np
import pytest
import sfjit as sf
from designs import snr_db
from sfjit import signal

rng = np.random.default_rng(24)
X = rng.normal(size=(2, 3, 720))
SOS = np.array([[0.02, 0.03, 0.02, 1, -1.6, 0.7], [2, -4, 2, 2, -3.96, 1.9604],
                [0, 1, 0.5, 1, 0.4, 0]])


def difference_equation(b, a, x):
    b, a = np.divide(b, a[0]), np.divide(a, a[0])
    driven, y = np.apply_along_axis(np.convolve, -1, x, b), np.zeros_like(x)
    for t in range(x.shape[-1]):
        lags = np.arange(1, min(len(a), t + 1))
        y[..., t] = driven[..., t] - y[..., t - lags] @ a[lags]
    return y


def cascade(x):
    for row in SOS:
        x = difference_equation(row[:3], row[3:], x)
    return x


def stuffed_and_filtered(h, x, up, down):
    stuffed = np.zeros((*x.shape[:-1], x.shape[-1] * up))
    stuffed[..., ::up] = x
    return np.apply_along_axis(np.convolve, -1, stuffed, h)[..., :stuffed.shape[-1]:down]


def frames_of(x, size, hop):
    padded = np.concatenate([np.zeros((2, 3, max(size - hop, 0))), x], -1)
    return np.stack([padded[..., at:at + size] for at in range(0, x.shape[-1], hop)], -2)


def added_up(frames, hop):
    total = np.zeros((2, 3, frames.shape[-2] * hop + frames.shape[-1]))
    for at in range(frames.shape[-2]):
        total[..., at * hop:at * hop + frames.shape[-1]] += frames[..., at, :]
    return total[..., :frames.shape[-2] * hop]


def recursive(b, a):
    return lambda x: signal.lfilter(b, a, x), lambda x: difference_equation(b, a, x), -1


def resampled(count, up, down):
    h = rng.normal(size=count)
    return (lambda x: signal.upfirdn(h, x, up, down),
            lambda x: stuffed_and_filtered(h, x, up, down), -1)


def framed(size, hop):
    return lambda x: signal.frames(x, size, hop), lambda x: frames_of(x, size, hop), -2


def overlapped(size, hop):
    return (lambda x: signal.overlap_add(signal.frames(x, size, 12), hop),
            lambda x: added_up(frames_of(x, size, 12), hop), -1)


CASES = {
    "sections": (lambda x: signal.sosfilt(SOS, x), cascade, -1),
    "pre-emphasis": recursive([1, -0.97], [1]),
    "one pole": recursive([0.1], [2, -1.9]),
    "delayed": recursive([0, 0, 1, 2], [1, -0.5, 0.2, 0.1]),
    "double root": recursive(np.poly([-1] * 5), np.poly([0.6 + 0.3j, 0.6 - 0.3j, 0.7, 0.7, 0.2])),
    "long numerator": recursive(rng.normal(size=40), [1, -1.2, 0.5, 0]),
    "comb": recursive([1], [1, *[0] * 47, -0.6]),
    "longer than a block": resampled(500, 1, 1),
    "decimator": resampled(33, 1, 4),
    "common factor": resampled(50, 6, 4),
    "many phases": resampled(301, 49, 40),
    "fewer taps than phases": resampled(3, 7, 1),
    "frames": framed(100, 40), "long frames": framed(300, 24), "gaps": framed(10, 30),
    "overlap": overlapped(24, 12), "ragged overlap": overlapped(50, 7), "apart": overlapped(5, 12),
}


@pytest.mark.parametrize("name", CASES)
def test_plain_and_streamed(name):
    function, formula, time_axis = CASES[name]
    plain, exact = function(X.astype(np.float32)), formula(X.astype(np.float32).astype(float))
    assert plain.dtype == np.float64 and plain.shape == exact.shape and snr_db(plain, exact) > 200

    blocks = np.split(X, 6, -1)
    fixed = sf.convert(function, blocks, snr_db=70)
    first = [fixed(x) for x in blocks]
    assert snr_db(np.concatenate(first, time_axis), exact) >= 69.99
    fixed.reset()
    assert np.array_equal(fixed(blocks[0]), first[0])


def test_a_plain_signal_may_have_any_length_and_be_complex():
    x, h = X[..., :101], rng.normal(size=9)
    assert np.allclose(signal.upfirdn(h, x, 3, 4), stuffed_and_filtered(h, x, 3, 4))
    assert signal.frames(x, 30, 20).shape == (2, 3, 5, 30)
    assert np.allclose(signal.sosfilt(SOS, x * (1 + 2j)), cascade(x) * (1 + 2j))


def test_a_cutoff_of_one_hertz_at_48_khz():
    w = np.tan(np.pi / 48000)
    sos = [[1, -2, 1, 1 + 2**0.5 * w + w * w, 2 * w * w - 2, 1 - 2**0.5 * w + w * w]]
    blocks = rng.normal(size=(5, 20000)) + 3
    fixed = sf.convert(lambda x: signal.sosfilt(sos, x), blocks, snr_db=90)
    assert snr_db(np.ravel([fixed(x) for x in blocks]), signal.sosfilt(sos, blocks.ravel())) > 90


@pytest.mark.parametrize("function, cause", [
    (lambda x: signal.sosfilt([[1, 0, 0, 1, -2.1, 1.2]], x), "unstable: it has a pole of"),
    (lambda x: signal.lfilter([1], [1, -1], x), "unstable"),
    (lambda x: signal.frames(x, 40, 7), "a block of 120 samples does not divide by the hop of 7"),
    (lambda x: signal.upfirdn([1, 1], x, 2, 7), "does not divide by the resampler's period of 7"),
    (lambda x: signal.upfirdn([1, 1], x, 0), "up must be an integer of 1 or more"),
    (lambda x: signal.upfirdn([1, np.nan], x), "h must be real and finite"),
    (lambda x: signal.upfirdn(x, x), "cannot depend on the data"),
    (lambda x: signal.sosfilt([1, 2, 3], x), "sos has a row"),
    (lambda x: signal.lfilter([1], [0, 1], x), r"a\[0\] must not be 0"),
    (lambda x: signal.lfilter([1], [1, *[0] * 999, 0.5], x), "order 1000, and the limit is 128"),
    (lambda x: signal.overlap_add(x, 4), "needs a signal of rank 2"),
])
def test_errors_are_at_the_users_line(function, cause):
    with pytest.raises(sf.SFCompileError, match=cause) as caught:
        sf.convert(function, X[0, :, :120])
    assert (caught.value.file, caught.value.line) == (__file__, function.__code__.co_firstlineno)


def test_a_plain_call_has_errors_too():
    with pytest.raises(sf.SFLaunchError, match="test_signal.py:.*frames: hop must be"):
        signal.frames(X, 4, 1.5)

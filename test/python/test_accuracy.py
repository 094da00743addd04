"""The reported SNR is that against an independent computation in NumPy's float64."""
import math
import pickle
import sys
import threading
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sfjit as sf
from kernels import axpy

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "test/scripts"), str(ROOT / "examples/transformer")]
import audio_test as audio  # noqa: E402
import demo  # noqa: E402
import model  # noqa: E402

KERNELS, APPLICATIONS, CHAIN, FFT = (sf.Module.from_file(ROOT / path) for path in (
    "tools/bench/kernels.sfk", "tools/bench/applications.sfk", "examples/audio/chain.sfk",
    "examples/audio/fft.sfk"))


@pytest.fixture(autouse=True)
def lenient():
    with sf.errstate(all="ignore"), sf.backend("interp"):
        yield


def assert_agrees(written, got, exact):
    print(f"reported {written.snr_db:.3f} dB, NumPy {audio.decibels(got, exact):.3f} dB")
    assert written.snr_db == pytest.approx(audio.decibels(got, exact), abs=0.1)


def assert_measures(launch, arguments, out, exact):
    written = launch.accuracy(*arguments).buffers["out"]
    assert not out.codes.any()
    launch(*arguments)
    assert_agrees(written, out.values, exact)
    errors = (out.values - exact) * 32768
    assert written.max_error == pytest.approx(abs(errors).max())
    assert written.bias == pytest.approx(errors.mean())
    assert written.elements == out.size


@pytest.mark.parametrize("gain", [0.05, 0.5])
def test_fir(gain):
    x, taps, out = sf.random(1031), sf.random(32, 1, gain), sf.alloc(1000)
    assert_measures(KERNELS.fir[4], (x, taps, out, 1000, 32, 256), out,
                    np.correlate(x.values, taps.values))


def test_matmul():
    a, b, out = sf.random((50, 70), 0, 0.3), sf.random((70, 40), 1, 0.3), sf.alloc((50, 40))
    assert_measures(KERNELS.matmul[2, 2], (a, b, out, 50, 40, 70, 32, 32, 16), out,
                    a.values @ b.values)


def test_softmax():
    x, out = sf.random((4, 256)), sf.alloc((4, 256))
    table = sf.upload(0.999 * np.exp(-np.arange(1024) / 64))
    weights = table.values[(x.codes.max(axis=1, keepdims=True).astype(int) - x.codes) // 64]
    assert_measures(APPLICATIONS.softmax[4], (x, table, out, 4), out,
                    weights / weights.sum(axis=1, keepdims=True))


def test_fft():
    angles = np.arange(128) * math.tau / 256
    with sf.accuracy() as scope:
        x, out = sf.random((4, 2, 256), 0, 0.7), sf.alloc((4, 2, 256))
        APPLICATIONS.fft[4, 128](x, sf.upload([np.cos(angles), np.sin(angles)]), out, 4)
    assert_agrees(scope.reports[0].buffers["out"], out.values[:, 0] + 1j * out.values[:, 1],
                  np.fft.fft(x.values[:, 0] + 1j * x.values[:, 1]) / 256)


def test_the_audio_chain_block_by_block():
    frames = 256 * 12
    sound = (0.55 + 0.4 * audio.tone(70, 1, frames)) * (audio.tone(440, 0.7, frames)
                                                        + audio.tone(15000, 0.25, frames))
    with sf.accuracy() as scope:
        x = sf.upload(sound)
        low, half, limited = sf.alloc(frames), sf.alloc(frames // 2), sf.alloc(frames // 2)
        state, history, envelope = sf.alloc(10, sf.int64), sf.alloc(64), sf.alloc(1, sf.int32)
        for at in range(0, frames, 256):
            block, halved = slice(at, at + 256), slice(at // 2, at // 2 + 128)
            CHAIN.cascade[1](x[block], low[block], state, 256, 8000.5)
            CHAIN.decimate[1](low[block], half[halved], history, 256)
            CHAIN.limit[1](half[halved], limited[halved], envelope, 128)
        pairs = sf.alloc(frames)
        FFT.fft[3](limited, pairs)

    exact = audio.butterworth(sound, 8000.5, 4)
    assert_agrees(scope.reports[-4].buffers["out"], low.values[-256:], exact[-256:])
    exact = audio.decimated(exact)
    assert_agrees(scope.reports[-3].buffers["out"], half.values[-128:], exact[-128:])
    exact = audio.limited(exact)
    assert_agrees(scope.reports[-2].buffers["out"], limited.values[-128:], exact[-128:])
    assert scope.twin(limited) == pytest.approx(exact, abs=1e-8)
    assert_agrees(scope.reports[-1].buffers["out"], audio.as_complex(pairs.values),
                  np.fft.fft(exact.reshape(3, 512)).ravel() / 512)


def test_the_cascade_at_a_low_cutoff():
    x, out = sf.upload(audio.tone(25, 0.5, 8000) + audio.tone(1000, 0.3, 8000)), sf.alloc(8000)
    arguments = x, out, sf.alloc(10, sf.int64), 8000, 200
    written = CHAIN.cascade[1].accuracy(*arguments).buffers["out"]
    CHAIN.cascade[1](*arguments)
    assert_agrees(written, out.values, audio.butterworth(x.values, 200, 4))


def test_the_transformer_layer_by_layer(monkeypatch):
    weights, results = model.make_weights(0), []
    x = demo.upload(weights["x"], demo.STREAM).buffer
    layers = demo.record(weights).accuracy(x).steps[1:-1]

    class Watched:
        """A kernel that keeps what each launch left in its last buffer."""

        def __init__(self, kernel):
            self.kernel = kernel

        def __getitem__(self, grid):
            def launch(*arguments, **named):
                self.kernel[grid](*arguments, **named)
                buffers = [each for each in arguments if isinstance(each, sf.Buffer)]
                results.append(buffers[-1].values)
            return launch

    names = "copy", "layer_norm", "linear", "attention", "argmax"
    monkeypatch.setattr(demo, "layers", SimpleNamespace(
        **{name: Watched(getattr(demo.layers, name)) for name in names}))
    monkeypatch.setattr(sf, "record", lambda block, example: block(x))
    demo.record(weights)

    for report, got, (name, exact) in zip(layers, results[1:-1], model.forward(weights).items(),
                                          strict=True):
        exponent = demo.STREAM if name in ("mix", "down", "logits") else demo.INNER
        assert_agrees(report.buffers["out"], got * 2**exponent, exact)
        assert report.buffers["out"].snr_db > 65


def test_a_biquad_that_wraps_is_caught_on_its_line():
    source = (ROOT / "examples/audio/biquad.sfk").read_text().replace("GUARD = 12", "GUARD = 20")
    launch = sf.Module.from_source(source).biquad[1]
    arguments = sf.upload(audio.tone(300, 0.5, 500)), sf.alloc(500), 500
    assert launch(*arguments).status.saturated == 0
    report = launch.accuracy(*arguments)
    assert [line for line in report.lines if line.wraps] == [report.worst_line]
    assert "wide = b0 * x0" in report.worst_line.text and report.worst_line.bits == 68
    assert report.buffers["out"].snr_db < 3
    wrapped, = (line for line in launch.events(*arguments).lines if line.wraps)
    assert (wrapped.number, wrapped.wraps.count) == (report.worst_line.number,
                                                     report.worst_line.wraps)


HELPERS = """
import sfjit as sf

def double(v):
    return v + v

def twice(v):
    return [double(w) for w in [v]][0]

@sf.jit
def k(x):
    def step(i, v):
        return double(v)
    small, large = double(x[0]), twice(x[1])
    x[0] = sf.fori_loop(0, 2, step, small)
"""


def test_helpers_are_listed_by_call_site_as_in_a_source_file(tmp_path):
    (path := tmp_path / "k.py").write_text(HELPERS)
    exec(compile(HELPERS, str(path), "exec"), functions := {})
    x = sf.upload([0.0625, 0.75])
    kernels = functions["k"], sf.Module.from_file(path).k
    ours, theirs = (kernel[1].accuracy(x) for kernel in kernels)
    assert ours == theirs
    assert [([call[1:] for call in line.callers], line.range[1], line.saturated)
            for line in ours.lines if line.number == 5] == [
                ([(13, 16)], 0.5, 0), ([(14, 20)], 0.125, 0), ([(8, 13), (14, 34)], 1.5, 1)]
    assert pickle.loads(pickle.dumps(ours)) == ours


def test_twins_follow_views_and_copies_until_the_host_writes():
    with sf.accuracy() as scope:
        x = sf.upload([[0.1, 0.2], [0.3, Fraction(2, 5)]])
        copies = x.T.copy(), sf.upload(x)
    assert scope.twin(copies[0]).tolist() == [[0.1, 0.3], [0.2, 0.4]]
    assert scope.twin(copies[1][::-1, 1]).tolist() == [0.4, 0.2]
    x.codes[0, 0] = 16384
    assert scope.twin(x[0]).tolist() == [0.5, 0.2]
    assert scope.twin(sf.upload([0.1])) == [3277 / 32768]


def test_a_scope_measures_only_its_own_threads_launches():
    x, y = sf.upload([0.5]), sf.upload([0.25])
    with sf.accuracy() as scope:
        other = threading.Thread(target=lambda: axpy[1](0.25, x, y, 1))
        other.start()
        other.join()
        assert axpy[1].accuracy(0.1, x, y, 1).buffers["y"].max_error == pytest.approx(0.4)
        assert (scope.reports, repr(scope)) == ([], "No launch has written a buffer.")
        axpy[1](0.1, x, y, 1)
    axpy[1](0.1, x, sf.alloc(1), 1)
    assert len(scope.reports) == 1 and scope.twin(y) == pytest.approx([0.425])


def test_a_scope_does_not_call_a_faulted_launch_exact():
    @sf.jit
    def copy(x, out):
        i = sf.arange(0, 8)
        out[i] = x[i]

    with sf.accuracy() as scope, pytest.raises(sf.SFDeviceError):
        copy[1](sf.alloc(8), sf.alloc(4))
    assert repr(scope).splitlines()[1].split() == (
        "1 copy out unwritten x | stopped by store_out_of_bounds".split()
    )

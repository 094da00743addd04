"""Proofs through feedback are tight, and sf.fixed makes `accuracy` count the coefficients."""
import pickle

import numpy as np
import pytest
import sfjit as sf
from filters import (BIQUAD, NARROW_BAND, STATES, VOICE_BAND, cascade, direct, in_float64, narrow,
                     peak_gains, shaped, streaming, transposed)

WIDE = [(form, design, 24) for form in (direct, shaped, transposed)
        for design in (BIQUAD, VOICE_BAND, NARROW_BAND)]
FILTERS = WIDE + [(narrow, BIQUAD, 14), (narrow, VOICE_BAND, 14)]


def true_bound(form, design, shift):
    gains = peak_gains(design, shift)
    return 1 / (gains.max() if form is narrow else gains[-1])


def within(peak):
    return {"x": (-peak, peak)}


def assert_saturates(pipeline, found):
    pipeline.reset()
    *before, last = found.inputs["x"]
    for block in before:
        pipeline(block)
    with pytest.raises(sf.SFOverflowError, match=f"step {found.step + 1} of"):
        pipeline(last)


@pytest.mark.parametrize("form, design, shift", FILTERS)
def test_a_stream_is_proved_up_to_its_true_bound(form, design, shift):
    pipeline, bound = streaming(form, design, shift), true_bound(form, design, shift)
    assert pipeline.prove(within(0.97 * bound))
    report = pipeline.prove(within(1.03 * bound))
    assert not report and abs(report.counterexample.inputs["x"].values).max() <= 1.031 * bound
    assert_saturates(pipeline, report.counterexample)
    assert 0.97 * bound < report.proved_ranges["x"][1] < bound
    assert pipeline.prove(report.proved_ranges)


@pytest.mark.parametrize("form, design, shift", FILTERS)
def test_a_launch_is_proved_up_to_its_true_bound(form, design, shift):
    frames, bound = 20000, true_bound(form, design, shift)
    launcher = cascade(form, design, shift)[1]
    rest = sf.alloc(STATES[form] * len(design), sf.int64), sf.alloc(frames), frames
    assert launcher.prove(within(0.97 * bound), sf.alloc(frames), *rest)
    report = launcher.prove(within(1.03 * bound), sf.alloc(frames), *rest)
    assert report.is_up_to_first_hazard and 0.97 * bound < report.proved_ranges["x"][1] < bound
    with pytest.raises(sf.SFOverflowError):
        launcher(report.counterexample.arguments["x"], *rest)


def test_a_loop_may_have_more_trips_than_a_proof_could_record():
    frames, bound = 120_000, true_bound(direct, VOICE_BAND, 24)
    launcher = cascade(direct, VOICE_BAND, 24)[1]
    arguments = sf.alloc(frames), sf.alloc(16, sf.int64), sf.alloc(frames), frames
    assert launcher.prove(within(0.97 * bound), *arguments)


@pytest.mark.parametrize("frames, channels, steps",
                         [(1, 1, 1), (4096, 1, 1), (32, 3, 1), (48, 1, 4)])
def test_the_bound_is_the_same_however_the_stream_is_cut(frames, channels, steps):
    pipeline = streaming(transposed, VOICE_BAND, 24, frames, channels, steps)
    gains = peak_gains(VOICE_BAND, 24)
    bound = 1 / (gains.max() if steps > 1 else gains[-1])
    assert pipeline.prove(within(0.99 * bound))
    assert_saturates(pipeline, pipeline.prove(within(1.01 * bound)).counterexample)


def test_sf16_arithmetic_in_lanes_with_its_state_in_memory():
    @sf.jit
    def rotate(x, state, out):
        lanes = sf.arange(0, 4)
        for t in range(8):
            re, im = state[lanes], state[4 + lanes]
            state[lanes] = out[4 * t + lanes] = sf.fma(0.6, re, x[4 * t + lanes]) - 0.7 * im
            state[4 + lanes] = 0.7 * re + 0.6 * im

    def chain(x):
        rotate[1](x, sf.state(8), out := sf.alloc(32))
        return out

    bound = 1 / abs((0.6 + 0.7j) ** np.arange(500)).sum()
    pipeline = sf.record(chain, sf.alloc(32))
    assert pipeline.prove(within(bound))
    assert_saturates(pipeline, pipeline.prove(within(1.7 * bound)).counterexample)


def recursion(update, dtype=sf.int32):
    @sf.jit
    def advance(x, state, out):
        def step(t, level):
            level = update(sf.to_code(x[t]), level)
            out[t] = sf.narrow(level, 15)
            return level

        state[0] = sf.fori_loop(0, 16, step, state[0])

    def chain(x):
        advance[1](x, sf.state(1, dtype), out := sf.alloc(16))
        return out

    return sf.record(chain, sf.alloc(16))


def test_an_envelope_that_leaks_is_proved():
    assert recursion(lambda x, v: sf.maximum(abs(x) << 15, v - (v >> 4))).prove(within(0.9))


@pytest.mark.parametrize("update", [lambda x, v: v + (x << 8), lambda x, v: x + (v * 17 >> 4)])
def test_what_never_settles_is_not_proved_for_any_input(update):
    pipeline = recursion(update, sf.int64)
    report = pipeline.prove(within(0.5))
    assert not report and report.proved_ranges.get("x", (0, 0)) == (0, 0)
    assert_saturates(pipeline, report.counterexample)


def test_an_input_with_no_range_may_hold_anything():
    pipeline = streaming(direct, BIQUAD, 24)
    assert pipeline.prove().proved_ranges["x"][1] == pytest.approx(
        true_bound(direct, BIQUAD, 24), rel=0.01)
    with pytest.raises(sf.SFLaunchError, match="'y', which is no input of 'chain'"):
        pipeline.prove({"y": (0, 0)})


def decibels(got, exact):
    return 10 * np.log10(np.sum(exact ** 2) / np.sum((got - exact) ** 2))


@pytest.mark.parametrize("form", STATES)
@pytest.mark.parametrize("design", [BIQUAD, VOICE_BAND, NARROW_BAND])
def test_accuracy_is_against_the_unrounded_design(form, design, tmp_path):
    x = sf.random((4096, 1), scale=0.1)
    streaming(form, design, 14, 4096).save(tmp_path / "filter.sfp")
    pipeline = sf.Pipeline.load(tmp_path / "filter.sfp")
    report = pipeline.accuracy(x)
    expected = decibels(pipeline(x).values.ravel(), in_float64(design, x.values.ravel())[-1])
    assert report.outputs["out"].snr_db == pytest.approx(expected, abs=0.1)
    assert not any(line.has_int_coefficients for line in report.steps[0].lines)


def test_fixed_gives_rounded_ints():
    assert [sf.fixed(x, 1) for x in (0.25, 0.75, -1.25, 3)] == [0, 2, -2, 6]
    assert sf.fixed(2**60 + 1, 1) == 2**61 + 2 and sf.fixed(100, -3) == 12
    ints = sf.fixed([[0.3, -0.6], [1.5, 2]], 4)
    assert ints.tolist() == [[5, -10], [24, 32]] and ints.dtype == np.int64
    assert (ints + 1).max() == 33 and type(ints * 2) is np.ndarray
    assert pickle.loads(pickle.dumps(ints)).T[1, 0].unrounded == -0.6 * 16
    for wrong, cause in (np.nan, "no 64-bit int"), ([0, 1e30], "at index 1"), ("a", "real number"):
        with pytest.raises(sf.SFLaunchError, match=cause):
            sf.fixed(wrong, 8)


@pytest.mark.parametrize("held_in", ["table", "buffer", "list", "slice"])
def test_weights_keep_their_reals(held_in):
    weights, x = np.random.RandomState(0).uniform(-1, 1, 64), sf.random(64, scale=0.9)
    ints = sf.fixed(weights, 6)
    table = sf.table(ints)
    buffer = {"list": sf.upload([sf.fixed(w, 6) for w in weights]),
              "slice": sf.upload(sf.fixed([0, *weights], 6), dtype=sf.int32)[1:]}.get(
                  held_in, sf.upload(ints, dtype=sf.int16).copy())

    @sf.jit
    def weigh(x, w, out):
        i = sf.arange(0, 64)
        out[i] = sf.narrow(sf.to_code(x[i]) * (table if held_in == "table" else w)[i], 6)

    out = sf.alloc(64)
    report = weigh[1].accuracy(x, buffer, out)
    weigh[1](x, buffer, out)
    assert report.exact_buffers == ("x",)
    assert report.buffers["out"].snr_db == pytest.approx(decibels(out.values, x.values * weights))

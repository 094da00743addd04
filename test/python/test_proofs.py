"""Proofs are tight on sums of products, and their counter-examples are real."""
import numpy as np
import pytest
import sfjit as sf
from kernels import axpy


@sf.jit
def fir(x, taps, out, n, TAPS: sf.constexpr):
    i = sf.program_id(0) * 256 + sf.arange(0, 256)
    with sf.predicate(i < n):
        total = 0
        for t in range(TAPS):
            total = sf.fma(taps[t], x[i + t], total)
        out[i] = total


@sf.jit
def dense(x, w, bias, out, WIDE: sf.constexpr):
    rows, k, columns = sf.program_id(0) * 4 + sf.arange(0, 4)[:, None], *[sf.arange(0, 32)] * 2

    def step(t, total):
        left, right = x[rows * 96 + t * 32 + k], w[(t * 32 + k[:, None]) * 32 + columns]
        return sf.dot(*(map(sf.to_code, (left, right)) if WIDE else (left, right)), total)

    total = sf.fori_loop(0, 3, step, sf.zeros((4, 32), dtype=sf.int64 if WIDE else sf.sf16))
    out[rows * 32 + columns] = (sf.narrow(total, 15) if WIDE else total) + bias[columns]


def largest_safe(peak):
    """The largest amplitude whose worst case still fits, by bisection on the codes."""
    low, high = 0, 32767
    while high - low > 1:
        low, high = ((middle, high) if peak(middle := (low + high) // 2) <= 32767
                     else (low, middle))
    return low / 32768


def assert_tight(launch, x, rest, bound):
    inside = launch.prove({"x": (-bound * 0.999, bound * 0.999)}, x, *rest)
    assert inside and inside.counterexample is None and "Proved" in repr(inside)
    assert 0 < min(line.headroom_db for line in inside.lines if line.range) < 0.02

    outside = launch.prove({"x": (-bound * 1.001, bound * 1.001)}, x, *rest)
    hazard, line, arguments = outside.counterexample
    assert not outside and hazard == "saturated" and line.hazards == (hazard,)
    assert arguments["x"].shape == x.shape and not x.codes.any()
    assert abs(arguments["x"].codes).max() == round(bound * 1.001 * 32768)
    with pytest.raises(sf.SFOverflowError):
        launch(arguments["x"], *rest)


@pytest.mark.parametrize("seed", range(3))
def test_a_fir_filter(seed):
    taps = sf.random(63, seed, 0.1)
    bound = largest_safe(lambda code: np.sum(abs(taps.codes.astype(int)) * code >> 15))
    assert_tight(fir[2], sf.alloc(562), (taps, sf.alloc(500), 500, 63), bound)


@pytest.mark.parametrize("wide", [False, True])
def test_a_dense_layer(wide):
    w, bias = sf.random((96, 32), 0, 0.1), sf.random(32, 1, 0.2)

    def peak(code):
        terms = abs(w.codes.astype(int)) * code
        total = terms.sum(axis=0) + 2**14 >> 15 if wide else (terms >> 15).sum(axis=0)
        return (total + abs(bias.codes)).max()

    assert_tight(dense[2], sf.alloc((8, 96)), (w, bias, sf.alloc(256), wide), largest_safe(peak))


def test_a_scalar_is_part_of_a_counterexample():
    x, y = sf.upload([0.5, -0.75]), sf.upload([0.25, 0.5])
    assert axpy[1].prove({"a": (-0.5, 0.5)}, 0.0, x, y, 2)
    assert axpy[1].prove({"a": (-0.75, 0.5)}, 0.0, x, y, 2).counterexample.arguments == {"a": -0.75}


@pytest.mark.parametrize("ranges, message", [
    ({"x": 0.5}, "the range of 'x' must be two numbers, not 0.5"),
    ({"x": ("0", 1)}, "the range of 'x' must be two numbers"),
    ({"x": (0, np.nan)}, "the range of 'x' ends at nan"),
    (0.5, "prove takes the ranges first")])
def test_a_bad_range(ranges, message):
    with pytest.raises(sf.SFLaunchError, match=message):
        axpy[1].prove(ranges, 0.5, sf.alloc(1), sf.alloc(1), 1)

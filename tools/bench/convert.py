#!/usr/bin/env python3
"""Races converted designs against SciPy's float32, and the FFT against FFTW's too, on one thread.

usage: convert.py SOUND.wav, with half a minute of speech at 16 kHz. It needs SciPy and pyFFTW.
"""
import functools
import os
import sys
import time
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np  # noqa: E402
import pyfftw  # type: ignore  # noqa: E402
import scipy.fft  # type: ignore  # noqa: E402
import scipy.signal  # type: ignore  # noqa: E402
import sfjit as sf  # noqa: E402
from racing import Function, race, snr_db  # noqa: E402

RATE = 16000


def with_history(keep: int, function: Function) -> Function:
    past = np.zeros(keep, np.float32)

    def call(x: Any) -> Any:
        both = np.concatenate([past, x])
        past[:] = both[-keep:]
        return function(both)
    return call


def sections(*design: Any, **options: Any) -> tuple[Function, Function]:
    sos = scipy.signal.iirfilter(*design, **options, fs=RATE, output="sos")
    single, state = sos.astype(np.float32), np.zeros((len(sos), 2), np.float32)

    def rival(x: Any) -> Any:
        y, state[:] = scipy.signal.sosfilt(single, x, zi=state)
        return y
    return functools.partial(sf.signal.sosfilt, sos), rival


def resampler(up: int, down: int) -> tuple[Function, Function]:
    taps = scipy.signal.firwin(20 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 5)) * up
    single = taps.astype(np.float32)
    return (lambda x: sf.signal.upfirdn(taps, x, up, down),
            with_history(sf.cdiv(taps.size, up * down) * down,
                         lambda x: scipy.signal.upfirdn(single, x, up, down)))


def spectral(size: int, hop: int, points: int, finish: Function) -> tuple[Function, Function]:
    window = scipy.signal.get_window("hann", size).astype(np.float32)
    slide = np.lib.stride_tricks.sliding_window_view
    return (lambda x: finish(abs(np.fft.rfft(sf.signal.frames(x, size, hop) * window, points))),
            with_history(size - hop, lambda x: finish(abs(scipy.fft.rfft(
                slide(x, size)[::hop] * window, points)))))


def race_designs(sound: Any) -> None:
    edges = 700 * (np.geomspace(1, 1 + RATE / 2 / 700, 42) - 1)
    mel = np.array([np.interp(np.fft.rfftfreq(512, 1 / RATE), edges[at:at + 3], [0, 1, 0])
                    for at in range(40)], np.float32).T.copy()
    log_mel = spectral(400, 160, 512, lambda bins: np.log(bins**2 @ mel + 1e-6))
    print("| design | block | asked, dB | on new data | us | over SciPy | to convert, s |")
    for name, block, wanted, (design, rival) in [
        ("elliptic band-pass, 4 sections", 4000, 70,
         sections(4, [300, 3400], 0.5, 60, ftype="ellip")),
        ("30 Hz high-pass, 2 sections", 4000, 70, sections(4, 30, btype="highpass")),
        ("44.1 to 48 kHz, 3201 taps", 4410, 70, resampler(160, 147)),
        ("a quarter of the rate, 81 taps", 4000, 70, resampler(1, 4)),
        ("spectrum, 1024 points", 8192, 50, spectral(1024, 256, 1024, lambda bins: bins)),
        ("log-mel, 512 points, 40 bands", 8000, 50, log_mel),
        ("the same", 8000, 75, log_mel),
        ("spectrum in dB, 512 points", 8192, 45,
         spectral(512, 256, 512, lambda bins: 20 * np.log10(bins + 1e-4))),
    ]:
        seen, unseen = sound[:sound.size // (2 * block) * 2 * block].reshape(2, -1, block)
        start = time.perf_counter()
        fixed = sf.convert(design, seen, wanted)
        seconds = time.perf_counter() - start
        snr = snr_db(np.concatenate([fixed(x) for x in unseen]), design(unseen.ravel()))
        ours, theirs = race([fixed, rival], unseen[:10])
        print(f"| {name} | {block} | {wanted} | {snr:.1f} | {ours * 1e6:.0f} | {theirs / ours:.2f} "
              f"| {seconds:.1f} |")


def race_ffts(batch: int = 64, size: int = 1024) -> None:
    parts = np.random.default_rng(0).normal(0, 0.125, (9, batch, size, 2)).astype(np.float32)
    *seen, z = parts.view(np.complex64)[..., 0]
    fixed, exact = sf.convert(np.fft.fft, seen, 55), np.fft.fft(z.astype(complex))
    with sf.errstate(under="ignore"):
        codes, out = sf.upload(parts[-1]), sf.alloc((batch, size, 2))
    plan = pyfftw.builders.fft(z.copy(), planner_effort="FFTW_PATIENT")
    converted, kernel, *rivals = race([
        fixed, lambda _: sf.kernels.fft[batch](codes, out, size, 5), scipy.fft.fft,
        lambda _: plan.execute()], [z] * 10)
    print(f"\n| {batch} FFTs of {size} points | dB | us each | over SciPy | over FFTW |")
    for name, got, seconds in (("converted, floats to floats", fixed(z), converted),
                               ("`sf.kernels.fft`, on codes", out.values @ [32, 32j], kernel)):
        print(f"| {name} | {snr_db(got, exact):.1f} | {seconds / batch * 1e6:.2f} | "
              + " | ".join(f"{each / seconds:.2f}" for each in rivals) + " |")


def show_growth() -> None:
    """The weights are new each time, so that no kernel is in the cache."""
    random = np.random.default_rng()

    def seconds(layers: int, calls: int) -> float:
        weights, start = random.normal(size=(layers, 64, 64)) / 8, time.perf_counter()

        def design(x: Any) -> Any:
            for w in weights:
                x = np.tanh(x @ w) / 4 + x * 0.9
            return x

        sf.convert(design, random.normal(size=(calls, 8, 64)), 40)
        return time.perf_counter() - start

    print("\n| to convert, s | small | tenfold | growth |")
    for name, small, large in (("10 and 100 layers", seconds(10, 30), seconds(100, 30)),
                               ("1,000 and 10,000 samples", seconds(3, 1000), seconds(3, 10000))):
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with sf.backend(threads=1):
        race_designs(sf.read(sys.argv[1]).values.astype(np.float32))
        race_ffts()
        show_growth()

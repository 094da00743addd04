"""Holds examples/audio to float64."""
import subprocess
import tempfile
import unittest

import numpy as np

from launching import BUILD, ROOT, launch

RATE = 48000


def tone(hertz, amplitude, frames=RATE):
    return amplitude * np.sin(2 * np.pi * hertz * np.arange(frames) / RATE)


def codes_of(values):
    return np.round(values * 32768).astype(np.int16)


def decibels(got, exact):
    return 10 * np.log10(np.sum(abs(exact) ** 2) / np.sum(abs(got - exact) ** 2))


def butterworth(x, cutoff, order):
    """By its poles, each through the bilinear transform: nothing like the kernel's sections."""
    analog = np.exp(1j * np.pi * (2 * np.arange(order) + order + 1) / (2 * order))
    warped = np.tan(np.pi * cutoff / RATE) * analog
    size = 1 << 19
    delay = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)
    gains = [(1 - pole) / 2 * (1 + delay) / (1 - pole * delay)
             for pole in (1 + warped) / (1 - warped)]
    return np.fft.irfft(np.fft.rfft(x, size) * np.prod(gains, axis=0))[:len(x)]


def decimated(x):
    places = np.arange(64) - 31.5
    taps = np.sinc(0.45 * places) * (0.54 + 0.46 * np.cos(2 * np.pi * places / 64))
    return np.convolve(x, taps / taps.sum())[:len(x):2]


def limited(x):
    level, result = 0.0, []
    for sample in x:
        level = max(abs(sample), level * (1 - 2 ** -10))
        result.append(sample * 0.5 / max(level, 0.5))
    return np.array(result)


def spectra(x):
    padded = np.concatenate([np.zeros(384), x])
    return np.fft.fft([padded[at:at + 512] for at in range(0, len(x), 128)]).ravel() / 512


def as_complex(pairs):
    return pairs[0::2] + 1j * pairs[1::2]


class Audio(unittest.TestCase):
    def stream(self, codes):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([BUILD / "bin/sfjit-repl", ROOT / "examples/audio/record.sfk"],
                           cwd=folder, check=True)
            done = subprocess.run([BUILD / "bin/example_stream", "chain.sfp"], cwd=folder,
                                  input=codes.tobytes(), stdout=subprocess.PIPE, check=True)
            self.assertEqual(done.stdout.decode(), f"{len(codes) // 256} blocks, 0 saturated\n")
            return [np.fromfile(f"{folder}/{name}.raw", np.int16) / 32768
                    for name in ("sound", "spectrum")]

    def check(self, name, got, exact, least):
        print(f"{name}: {decibels(got, exact):.1f} dB")
        self.assertGreaterEqual(decibels(got, exact), least)

    def test_the_cascade_is_precise_at_a_low_cutoff(self):
        codes = codes_of(tone(25, 0.5, 256 * 200) + tone(1000, 0.3, 256 * 200))
        out, _ = launch("examples/audio/chain.sfk", "cascade", 1, x=codes, out=0 * codes,
                        state="int64:zeros:10", frames=len(codes), CUTOFF=40)
        self.check("cascade at 40 Hz", out, butterworth(codes, 40, 4), 70)

    def test_the_whole_chain_follows_float64(self):
        frames = 256 * 60
        swell = 0.55 + 0.4 * tone(7, 1, frames)
        codes = codes_of(swell * (tone(440, 0.7, frames) + tone(15000, 0.25, frames)))
        sound, spectrum = self.stream(codes)
        exact = decimated(butterworth(codes / 32768, 8000, 4))
        self.assertGreater(abs(exact).max(), 0.6)
        self.check("sound", sound, exact := limited(exact), 70)
        self.assertEqual(abs(sound).max(), 0.5)
        self.check("spectrum", as_complex(spectrum), spectra(exact), 50)

    def test_the_fft_of_a_full_scale_tone(self):
        for hertz in (RATE / 512 * 37, 1000, 23456):
            codes = codes_of(tone(hertz, 32767 / 32768, 512))
            out, saturated = launch("examples/audio/fft.sfk", "fft", 1, x=codes, out="zeros:1024")
            self.assertEqual(saturated, 0)
            self.check(f"fft at {hertz} Hz", as_complex(out), np.fft.fft(codes) / 512, 60)

    def test_the_biquad_is_precise_and_falls_silent(self):
        codes = codes_of(np.concatenate([tone(30, 0.5, 20000) - 0.3, np.zeros(RATE)]))
        for cutoff in (20, 40, 80, 1000, 20000):
            out, _ = launch("examples/audio/biquad.sfk", "biquad", 1, x=codes, out=0 * codes,
                            frames=len(codes), CUTOFF=cutoff)
            self.check(f"biquad at {cutoff} Hz", out, butterworth(codes, cutoff, 2), 70)
            self.assertEqual(abs(out[-10000:]).max(), 0)


if __name__ == "__main__":
    unittest.main()

"""Holds examples/q15.sfk to NumPy, bit for bit.

usage: q15_test.py [PATTERNS.npz]

The archive, if it is given, has further int16 inputs, under names with "Input" or "Coefs" in them.
"""
import sys
import unittest

import numpy as np

from launching import Ints, launch

FILE = "examples/q15.sfk"


def signals():
    random = np.random.RandomState(1)
    yield random.randint(-32768, 32768, 1000)
    yield random.choice([-32768, -32767, -1, 0, 1, 32767], 700)
    yield np.full(300, -32768)
    for path in sys.argv[1:]:
        with np.load(path) as archive:
            yield from (archive[name].ravel() for name in archive
                        if "Input" in name or "Coefs" in name)


def pairs():
    """Each signal with itself, and with the next."""
    each = [signal.astype(np.int64) for signal in signals()]
    for x, y in [*zip(each, each), *zip(each, each[1:])]:
        yield x, np.resize(y, len(x))


def int16(array):
    return Ints(array.astype(np.int16))


class Q15(unittest.TestCase):
    def check(self, result, exact):
        clamped = exact.clip(-32768, 32767)
        np.testing.assert_array_equal(result[0], clamped)
        self.assertEqual(result[1], np.sum(clamped != exact))

    def test_multiply(self):
        for x, y in pairs():
            self.check(launch(FILE, "multiply", "cdiv(n, 256)", x=int16(x), y=int16(y),
                              out=int16(0 * x), n=len(x)), x * y >> 15)

    def test_fir(self):
        for x, y in pairs():
            for taps in (np.resize(y, 5), np.resize(y, 32), np.resize(y, 33) >> 4):
                padded = np.concatenate([np.zeros(len(taps) - 1), x])
                self.check(launch(FILE, "fir", "cdiv(n, 256)", x=int16(padded), taps=int16(taps),
                                  out=int16(0 * x), n=len(x), TAPS=len(taps)),
                           np.convolve(x, taps)[:len(x)] >> 15)

    def test_dot(self):
        for x, y in pairs():
            out, _ = launch(FILE, "dot", 1, x=int16(x), y=int16(y), out="int64:zeros:1", n=len(x))
            self.assertEqual(out[0], x @ y)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

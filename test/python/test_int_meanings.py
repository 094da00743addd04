"""A figure of `accuracy` is NumPy's for what the kernel means by its shifts and masks, or none."""
import numpy as np
import pytest
import sfjit as sf

N = 2048
RANDOM = np.random.RandomState(1)
X, Y = RANDOM.randint(-30000, 30000, (2, N))
W, S, LANES = RANDOM.randint(-32768, 32768, N), RANDOM.randint(9, 15, N), np.arange(N)
SINE = np.round(30000 * np.sin(np.arange(257) * np.pi / 128)).astype(int)
T, C = sf.table(SINE), sf.table(SINE / 32768)
HALVES = sf.table([2**shift // 2 for shift in range(16)])


def between(table, position):
    return np.interp(position, np.arange(len(table)), table)


def measure(formula):
    """The report, and the codes that the launch gives."""
    @sf.jit
    def k(xs, ys, ws, ss, out, count, step):
        i = sf.arange(0, N)
        result = formula(dict(i=i, x=sf.to_code(xs[i]), y=sf.to_code(ys[i]), w=ws[i], s=ss[i],
                              xs=xs, ws=ws, count=count, step=step))
        out[i] = result if "sf16" in repr(result) else sf.from_code(result)

    out = sf.alloc(N)
    arguments = (sf.upload(X, codes=True), sf.upload(Y, codes=True), sf.upload(W, dtype=sf.int16),
                 sf.upload(S, dtype=sf.int16), out, 15, 77777)
    with sf.errstate(all="ignore"), sf.backend("interp"):
        report = k[1].accuracy(*arguments)
        k[1](*arguments)
    return report, out.codes


def of(text):
    def formula(names):
        *statements, result = text.split("; ")
        exec("\n".join(statements), globals(), names)
        return eval(result, globals(), names)

    return formula


def lerp(index, fraction, bits):
    return T[index] + ((T[index + 1] - T[index]) * fraction >> bits)


NOISY = "u = sf.to_code(sf.narrow(x * 200, 14)) * 64 + 32768"
U = X * 200 / 256 + 32768
PHASE = LANES * 77777

RIGHT = {
    "lerp((x + 32768) >> 8, (x + 32768) & 255, 8)": between(SINE, X / 256 + 128),
    "lerp((x >> 8) + 128, 255 & x, 8)": between(SINE, X / 256 + 128),
    "lerp(x // 250 + 128, x % 250 * 4, 10) + 0": SINE[X // 250 + 128] + (
        SINE[X // 250 + 129] - SINE[X // 250 + 128]) * (X % 250) / 256,
    f"{NOISY}; lerp(u >> 8, u & 255, 8)": between(SINE, U / 256),
    f"{NOISY}; k = u >> 8; lerp(k, u - (k << 8), 8)": between(SINE, U / 256),
    f"{NOISY}; k = u // 256; lerp(k, u - 256 * k, 8)": between(SINE, U / 256),
    f"{NOISY}; k = sf.clamp(u >> 8, 0, 255); lerp(k, u - k * 256, 8)": between(SINE, U / 256),
    f"{NOISY}; lerp(u >> 8, u - (u & -256), 8)": between(SINE, U / 256),
    f"{NOISY}; lerp(u >> count - 7, u & (1 << count - 7) - 1, 8)": between(SINE, U / 256),
    f"{NOISY}; a, b = C[u >> 8], C[(u >> 8) + 1]; a + (b - a) * sf.from_code((u & 255) << 7)":
        between(SINE, U / 256),
    f"{NOISY}; T[u >> 8]": SINE[(U // 256).astype(int)],
    "u = (x * y >> 15) + 32768; lerp(u >> 8, u & 255, 8)": between(SINE, X * Y / 2**23 + 128),
    "u = x * y >> 12 & 65535; lerp(u >> 8, u & 255, 8)": between(SINE, X * Y / 2**20 % 256),
    "p = i * step; lerp(p >> 16 & 255, p & 65535, 16)": between(SINE, PHASE / 65536 % 256),
    "p = i * step; lerp(p >> 16 & 255, p >> 12 & 15, 4)": between(SINE, PHASE / 65536 % 256),
    "p = i * step; k = p >> 16 & 255; sf.fma(C[k + 1] - C[k], sf.from_code(p >> 1 & 32767), C[k])":
        between(SINE, PHASE / 65536 % 256),
    "p = i * 60; a, b = xs[p // 147] * 0.5, xs[p // 147 + 1] * 0.5; "
    "a + (b - a) * sf.from_code(p % 147 * 32768 // 147)": between(X, LANES * 60 / 147) / 2,
    "p = i * step & 2**24 - 1; lerp(p >> 16, (p & 65535) >> 12, 4)":
        between(SINE, PHASE / 65536 % 256),
    "p = ws[0] + i * step & 2**24 - 1; lerp(p >> 16, p >> 12 & 15, 4)":
        between(SINE, (W[0] + PHASE) / 65536 % 256),
    "p = i * 200 + 7; a, b = sf.to_code(xs[p >> 8]), sf.to_code(xs[(p >> 8) + 1]); "
    "sf.narrow(a * (256 - p % 256) + b * (p % 256), 8)": between(X, (LANES * 200 + 7) / 256),
    "p = i * step & 32767; p * (32768 - p) >> 14": PHASE % 32768 * (32768 - PHASE % 32768) / 16384,
    "c = -abs(x); (16384 + (c & 8191) * 3 // 2) >> -(c >> 13)":
        (16384 + -abs(X) % 8192 * 1.5) * 2.0 ** (-abs(X) // 8192),
    "(x * y + (1 << count - 1)) >> count": X * Y / 32768,
    "(x * y + ((1 << count) >> 1)) >> count": X * Y / 32768,
    "((1 << s + 5) + x * y) >> s + 6": X * Y / 2.0 ** (S + 6),
    "(x * 99 + sf.where(s > 0, 1 << s - 1, 0)) >> s": X * 99 / 2.0 ** S,
    "(x * 99 + (1 << s) // 2) // (1 << s)": X * 99 / 2.0 ** S,
    "p = x * y; e = sf.maximum(sf.bit_length(p) - 14, 1); ((p + (1 << e - 1)) >> e)":
        X * Y / 2.0 ** np.maximum([int(p).bit_length() - 14 for p in X * Y], 1),
    "(x * 99 + HALVES[s]) >> s": X * 99 / 2.0 ** S,
    "(x * y + HALVES[count]) >> 15": X * Y / 32768,
    "(x * y + w) >> 15": (X * Y + W) / 32768,
    "(x * 9 + s // 2) // s": X * 9 / S,
    "(x * 9 + step - 1) // step * 100": X * 900 / 77777,
    "sf.narrow(x * (w >> 2), 14)": X * W / 65536,
    "x * y >> count": X * Y / 32768,
    "(x * y >> 15) + (x * (w >> 8 & 15) >> 8)": X * Y / 32768 + X * (W >> 8 & 15) / 256,
    "sf.narrow(x * sf.where(i % 2 == 0, w << 56 >> 56, w << 48 >> 56), 7)":
        X * np.where(LANES % 2, W >> 8, W.astype(np.int8)) / 128,
    # These are the spellings that the reports advise.
    "sf.narrow(x * (((w & -256) >> 8) + (w & 255)), 9)": X * ((W >> 8) + (W & 255)) / 512,
    "sf.narrow(x * (((w & 0xF00) >> 8) + (w & 15)), 5)": X * ((W >> 8 & 15) + (W & 15)) / 32,
    "sf.narrow(x * ((i - i % 16) // 16), 7)": X * (LANES // 16) / 128,
    "k = (x - x % 256) // 256; sf.narrow(T[k + 128] * k, 7)":
        SINE[X // 256 + 128] * (X // 256) / 128,
    "sf.narrow(y * (sf.where(x < 0, -1, 0) * 2 + 1), 3)": Y * np.where(X < 0, -1, 1) / 8,
    "T[(sf.to_code(sf.narrow(x, 8)) >> 0) + 128] // 3": SINE[X // 256 + 128] / 3,
    "x - x % 64": X,
    "x & -64": X,
}

OPEN = {
    "sf.narrow(x * ((w >> 8) + (w & 255)), 9)": "field",
    "sf.narrow(x * sf.where(i % 2 == 0, w << 56 >> 56, w >> 8), 7)": "field",
    "sf.narrow(x * ((ws[i // 2] >> 4) + (ws[i] & 15)), 12)": "field",
    "high = w >> 8; sf.narrow(x * high + y * (w - high * 256), 9)": "field",
    "sf.narrow(x * (w >> 12), 4)": "field",
    "p = x * y; (p >> 15) + (p >> 14 & 1)": "field",
    "p = x * y; (p + 16383 + (p >> 15 & 1)) >> 15": "field",
    "(x * y >> 15) & 255": "field",
    "(x + 32768) & 0x7F00": "field",
    "q = x >> 13; sf.where(q == 1, y, (x & 8191) + q * 4000)": "field",
    "y * (2 * (x >> 15) + 1)": "sign",
    "y + (y - x >> 63) * (y - x)": "sign",
    "(x ^ x >> 15) - (x >> 15)": "field",
    "k = x >> 8; sf.narrow(T[k + 128] * k, 7)": "both an index and a value",
    "sf.narrow(x * (i // 16), 7)": "may count",
    "(x * y + 12345) >> 15": "below the divisor",
    "(x * y + (5 << 15 | 1 << 14)) >> 15": "below the divisor",
    "(x + sf.where(x < 0, 15, 0)) >> 4": "below the divisor",
    "(x * y + sf.where(x * y < 0, -16384, 16384)) // 32768": "below the divisor",
    "h = 1 << s - 1; (x * 99 + sf.where(x < 0, -h, h)) >> s": "below the divisor",
    "sf.maximum(x * y + 16384, 0) >> 15": "below the divisor",
    "sf.to_code(sf.narrow(x * y, 15)) | 1": "bitwise",
    "T[sf.to_code(sf.narrow(x, 8)) + 128]": "between two entries",
    "T[(sf.to_code(sf.from_code(x * 4)) >> 8) + 128]": "out of bounds",
    "u = sf.to_code(sf.narrow(x, 9)) * 512; v = T[(u & 16383) >> 8]; sf.where(u >> 14 == 1, v, -v)":
        "quadrant",
}


@pytest.mark.parametrize("text", RIGHT)
def test_a_figure_is_right(text):
    report, codes = measure(of(text))
    errors, written = codes - RIGHT[text], report.buffers["out"]
    assert written.snr_db is not None, report
    assert written.snr_db == pytest.approx(
        10 * np.log10(np.sum(RIGHT[text] ** 2.0) / np.sum(errors ** 2.0)), abs=0.02), report
    assert written.bias == pytest.approx(errors.mean(), abs=0.01)


@pytest.mark.parametrize("text", OPEN)
def test_an_open_meaning_withholds_what_depends_on_it(text):
    report, _ = measure(of(text))
    assert report.buffers["out"][1:] == (None, None, None), report
    assert any(OPEN[text] in line.ambiguity for line in report.lines if line.ambiguity), report
    worst = report.worst_line
    assert worst is None or not worst.ambiguity or worst.own_snr_db


def test_a_range_reduction_keeps_its_remainder():
    report, codes = measure(of("n = x * 10433 >> 26; x - n * 6432"))
    assert codes.std() > 1000 and report.buffers["out"].snr_db == np.inf


def test_only_what_depends_on_it_is_withheld_also_in_a_later_launch():
    @sf.jit
    def unpack(w, x, fields, halves):
        i = sf.arange(0, 4)
        fields[i] = (w[i] >> 8) + (w[i] & 255)
        halves[i] = x[i] * 0.5

    @sf.jit
    def use(fields, out):
        out[0] = sf.from_code(sf.maximum(0, fields[0]))

    with sf.accuracy() as scope:
        fields = sf.alloc(4, sf.int32)
        unpack[1](sf.upload(W[:4], dtype=sf.int16), sf.upload([0.1] * 4), fields, sf.alloc(4))
        use[1](fields.copy(), sf.alloc(1))
    first, second = scope.reports
    assert first.buffers["fields"].snr_db is second.buffers["out"].snr_db is None
    assert first.buffers["halves"].snr_db > 60
    ambiguous, = (line for line in first.lines if line.ambiguity)
    assert "fields[i]" in ambiguous.text and f"line {ambiguous.number} has no" in repr(scope)


def test_a_verdict_names_what_it_took_as_exact():
    @sf.jit
    def k(x, w, out):
        i = sf.arange(0, 4)
        out[i] = sf.narrow(sf.to_code(x[i]) * round(0.7 * 2**14), 14) * w[i]
        out[i] = sf.scale(out[i], 1.1)

    w = sf.upload([0.3] * 4)
    with sf.accuracy() as scope:
        k[1](sf.upload([0.1] * 4), w, sf.alloc(4))
    report, = scope.reports
    line, = (line for line in report.lines if line.has_int_coefficients)
    assert report.exact_buffers == ("w",) and "round(0.7" in line.text
    for text in repr(report), repr(scope):
        assert f"w and the int coefficients on line {line.number}" in text

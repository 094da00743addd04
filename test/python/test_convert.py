"""sf.convert: its formats, its result, its report, and what it refuses."""
import io
import os
import subprocess
import sys
import tracemalloc
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import sfjit as sf
from designs import snr_db
from sfjit.converter import progress

rng = np.random.default_rng(24)
NOISE = rng.normal(size=(8, 256))
SOS = [[0.02, 0.04, 0.02, 1, -1.6, 0.68], [1, -2, 1, 1, -1.98, 0.9802]]
WINDOW, CENTRES = np.hanning(200), np.geomspace(3, 110, 24)
MEL = np.maximum(0, 1 - abs(np.arange(129)[:, None] - CENTRES) / (1 + CENTRES / 7))


def front_end(x):
    x = sf.signal.sosfilt(SOS, x)
    power = abs(np.fft.rfft(sf.signal.frames(x, 200, 80) * WINDOW, 256)) ** 2
    return np.log(power @ MEL + 1e-6)


def bursts(seed):
    """Noise whose level wanders over 60 dB, as that of speech does."""
    level = 10**(-1.5 - 1.5 * np.sin(np.arange(16000) / 700 + seed))
    return (np.random.default_rng(seed).normal(size=16000) * level).reshape(-1, 1600)


@pytest.fixture(scope="module")
def converted():
    return sf.convert(front_end, bursts(0), snr_db=55)


def formats(fixed):
    return {row.op: row.format for row in fixed.report().rows}


def test_it_holds_on_new_data_and_says_so(converted):
    converted.reset()
    got = [converted(x) for x in bursts(1)]
    measured = snr_db(np.concatenate(got), front_end(bursts(1).ravel()))
    before = [each.codes.copy() for each in converted.pipeline.state]
    report = converted.report(bursts(1))
    assert measured > 52 and report.snr_db == pytest.approx(measured, abs=0.01)
    assert all(map(np.array_equal, before, [each.codes for each in converted.pipeline.state]))

    first = front_end.__code__.co_firstlineno
    assert [(row.line - first, row.op) for row in report.rows] == [
        (0, "input x"), (1, "sosfilt"), (2, "frames"), (2, "multiply"), (2, "rfft"), (2, "power"),
        (3, "matmul"), (3, "add"), (3, "log"), (3, "output out")]
    assert sum(row.time for row in report.rows) == pytest.approx(1)
    assert "x = sf.signal.sosfilt(SOS, x)" in str(report).splitlines()[3]


def test_an_ops_snr_is_that_of_its_own_result():
    def design(x):
        return np.tanh(x * 3) * np.arange(256)

    fixed = sf.convert(design, NOISE, 76)
    x = np.array([fixed.inputs[0].quantize(each).codes for each in NOISE]) * fixed.scales["x"]
    rows = {row.op: row for row in fixed.report().rows}
    assert rows["input x"].snr_db == pytest.approx(snr_db(x, NOISE), abs=0.01)
    assert rows["tanh"].snr_db == pytest.approx(snr_db(np.tanh(x * 3), np.tanh(NOISE * 3)), abs=0.5)
    assert len(fixed.pipeline.steps) == 1 and rows["tanh"].format.startswith("fused")


def test_only_what_needs_it_grows(converted):
    def spectrum(x):
        return abs(np.fft.rfft(x * np.hanning(256)))

    assert all("32 bits" not in each.replace("fused, 32 bits", "") and "exponent" not in each
               for each in formats(sf.convert(spectrum, NOISE, 55)).values())
    assert "exponent by row" in formats(converted)["rfft"]
    assert formats(converted)["output out"] == "16 bits"
    precise = sf.convert(front_end, bursts(0), snr_db=75)
    assert precise.snr_db >= 75 and precise.inputs[0].dtype is sf.int32


@pytest.mark.parametrize("wanted", [50, 95])
def test_a_product_of_quiet_bins_and_their_gains_keeps_its_bits(wanted):
    def gate(x):
        bins = np.fft.rfft(sf.signal.frames(x, 200, 80) * WINDOW, 256)
        power = abs(bins)**2
        return sf.signal.overlap_add(np.fft.irfft(bins * (power / (power + 0.01))), 80)

    fixed = sf.convert(gate, bursts(0), wanted)
    assert snr_db(np.ravel([fixed(x) for x in bursts(1)]), gate(bursts(1).ravel())) > wanted - 3


@pytest.mark.parametrize("wanted", [50, 100])
@pytest.mark.parametrize("gain", [1, 10, 30])
@pytest.mark.parametrize("design", [lambda x: 1 / (1 + np.exp(-x)), lambda x: np.log1p(np.exp(x))])
def test_an_exponential_that_is_tamed_again_may_be_huge(design, gain, wanted):
    x = NOISE * gain
    assert snr_db(sf.convert(design, x, wanted)(x[0] * 1.9), design(x[0] * 1.9)) > wanted - 3
    assert sf.convert(design, x, wanted, ranges=(-4 * gain, 4 * gain)).pipeline.prove()


def test_channels_of_unlike_sizes_get_scales_of_their_own():
    sizes, mix = 10.0**-np.linspace(0, 3.5, 32), rng.normal(size=(2, 32, 32))
    fixed = sf.convert(lambda x: x @ (mix[0] * sizes) @ (mix[1] / sizes[:, None]),
                       rng.normal(size=(8, 64, 32)), 60)
    assert [row.format for row in fixed.report().rows][1] == "16 bits, scale by channel"


def test_sound_of_16_bits_stays_exact():
    pcm = np.rint(NOISE * 4000) / 32768
    fixed = sf.convert(lambda x: x * 3, pcm)
    assert fixed.scales == {"x": 2**-15, "out": 3 * 2**-15} and fixed.snr_db == np.inf


def test_the_same_samples_give_the_same_pipeline(converted, tmp_path):
    converted.pipeline.save(tmp_path / "a.sfp")
    sf.convert(front_end, iter(bursts(0)), snr_db=55).pipeline.save(tmp_path / "b.sfp")
    assert (tmp_path / "a.sfp").read_bytes() == (tmp_path / "b.sfp").read_bytes()


def test_there_is_headroom_and_beyond_it_the_policy():
    fixed = sf.convert(lambda x: (x * x).sum() + sf.signal.sosfilt(SOS, x), NOISE)
    fixed(NOISE[0] * 1.9)
    with pytest.raises(sf.SFOverflowError, match="the input 'x' has .* beyond its range"):
        fixed(NOISE[0] * 9)
    with pytest.raises(sf.SFInvalidError, match="first nan at index 0"):
        fixed(NOISE[0] * np.nan)
    with pytest.raises(sf.SFOverflowError, match="line"):
        fixed(np.full(256, abs(NOISE).max() * 1.9))
    report = fixed.report([NOISE[0] * 9, np.full(256, NOISE.max())])
    limit = fixed.scales["x"] * 32768
    assert report.rows[0].saturated == (abs(NOISE[0] * 9) > limit).sum() < report.saturated

    doubled = sf.convert(lambda x: x + x[::-1], NOISE)
    with sf.errstate(over="ignore"):
        assert (doubled(np.full(256, 1e9)) > NOISE.max()).all()


@pytest.mark.parametrize("ranges", [{"x": (-0.5, 0.5)}, (-0.5, 0.5), [(-0.5, 0.5)]])
def test_with_a_range_no_input_can_saturate(ranges):
    def design(x):
        return sf.signal.upfirdn(np.hanning(15), sf.signal.sosfilt(SOS, x), 1, 2)

    fixed = sf.convert(design, NOISE / 50, 50, ranges=ranges)
    assert fixed.scales["x"] == 0.5 / 32768 and fixed.pipeline.prove({"x": (-0.5, 0.5)})
    fixed(np.where(np.arange(256) // 20 % 2, 0.5, -0.5))
    with pytest.raises(sf.SFLaunchError, match="within \\+-0.5"):
        fixed.pipeline.prove({"x": (-1, 1)})


def test_a_call_has_the_forms_of_the_design(tmp_path):
    def design(x, gain):
        return {"level": abs(x).max() * gain, "bins": np.fft.fft(x)}

    z = (NOISE + 1j * NOISE[::-1]).astype(np.complex64)
    fixed = sf.convert(design, [(x, 2 + at) for at, x in enumerate(z)])
    single, double = fixed(z[0], np.float32(3)), fixed(gain=3, x=list(z[0]))
    assert [(y.dtype, y.shape) for y in single.values()] == [("f4", ()), ("c8", (256,))]
    assert double["bins"].dtype == complex and snr_db(double["bins"], np.fft.fft(z[0])) > 60

    fixed.pipeline.save(tmp_path / "design.sfp")
    loaded = sf.Pipeline.load(tmp_path / "design.sfp")
    assert {port.name: port.scale for port in loaded.inputs + loaded.outputs} == fixed.scales
    assert np.array_equal(loaded(z[0], np.float32(3))["bins"], single["bins"])
    codes = loaded(*(port.quantize(x) for port, x in zip(loaded.inputs, (z[0], 3))))
    assert np.allclose(loaded.outputs[1].dequantize(codes["bins"]), single["bins"])
    header = loaded.compile(name="design", target="aarch64").header
    assert f"#define design_bins_SCALE {fixed.scales['bins']!r}\n" in header

    for arguments, cause in [((z[0, :9], 1), r"for the shape \(256,\), and this has \(9,\)"),
                             ((z[0], 1j), "takes real numbers"), ((z[0],), "missing its input"),
                             ((z[0], 1, 1), "takes 2 inputs, not 3")]:
        with pytest.raises(sf.SFLaunchError, match=cause):
            fixed(*arguments)


@pytest.mark.parametrize("wanted", [50, 100])
def test_the_command_line_reads_and_writes_reals(wanted, tmp_path):
    sound = np.rint(NOISE * 2000) / 32768
    fixed = sf.convert(lambda x: sf.signal.sosfilt(SOS, x) * 40, sound * 1.01, wanted)
    fixed.pipeline.save(tmp_path / "loud.sfp")
    expected = np.concatenate([fixed(x) for x in sound])
    np.save(tmp_path / "x.npy", sound.ravel())
    np.savetxt(tmp_path / "x.csv", sound.ravel())
    sf.write(tmp_path / "x.wav", sf.upload(sound.ravel()))
    readers = {"npy": np.load, "csv": np.loadtxt,
               "wav": lambda path: np.frombuffer(path.read_bytes()[-4 * sound.size:], "<f4")}
    for kind, read in readers.items():
        shown = subprocess.run([Path(os.environ["SFJIT_BUILD"]) / "bin/sfjit", "run", "loud.sfp",
                                f"x=x.{kind}", "--save", f"out=y.{kind}"], cwd=tmp_path, check=True,
                               stdout=subprocess.PIPE, text=True).stdout
        assert np.allclose(read(tmp_path / f"y.{kind}"), expected, rtol=1e-5, atol=0)
        assert float(shown.rpartition(" ")[2][:-2]) == pytest.approx(expected[-1], rel=1e-5)


def test_in_a_notebook_the_users_text_stays_text():
    def design(x):
        return {"<script>": x * x}  # </code><img src=x onerror=alert(1)> & "quotes"

    class Page(HTMLParser):
        tags, text = set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.text += data

    page = Page()
    page.feed(sf.convert(design, NOISE).report()._repr_html_())
    assert {"table", "svg", "polyline"} <= page.tags and not {"script", "img"} & page.tags
    assert "output <script>" in page.text and '<img src=x onerror=alert(1)> & "quotes"' in page.text


def test_an_snr_out_of_reach_names_the_op():
    def design(x):
        y = x * 2
        y = np.log(1 + y * y * 1e-6)
        return y + y[::-1]

    with pytest.raises(sf.SFAccuracyError, match=r"120 dB is out of reach. The best is \d+\.\d dB, "
                       "and log limits it") as caught:
        sf.convert(design, NOISE, 120)
    assert caught.value.line == design.__code__.co_firstlineno + 2
    assert sf.convert(design, NOISE, caught.value.best_snr_db - 0.1)


@pytest.mark.parametrize("samples, options, cause", [
    ([], {}, "there are no samples"),
    (None, {}, "a sequence of calls"),
    ([NOISE[0], np.where(NOISE[0] > 9, 0, np.nan)], {}, "sample at index 1 holds NaN at index 0"),
    ([[1.0, np.inf]], {}, "holds infinity at index 1"),
    ([NOISE[0], NOISE[0, :9]], {}, r"index 1 has the shape \(9,\), and every call takes \(256,\)"),
    ([(1, 2)], {}, "cannot take a sample's 2 arrays"),
    ([1, (1, 2)], {}, "has 2 arrays, and a call takes 1"),
    (["a"], {}, "and not numbers"),
    ([[]], {}, "is empty"),
    (NOISE, {"snr_db": np.nan}, "snr_db must be a number above 0"),
    (NOISE, {"ranges": {"y": (0, 1)}}, "a range for 'y', and the inputs are x"),
    (NOISE, {"ranges": (1, -1)}, "low < high"),
    (NOISE, {"ranges": (-1, 1)}, "beyond its range of -1 to 1"),
])
def test_bad_arguments(samples, options, cause):
    with pytest.raises(sf.SFLaunchError, match=cause) as caught:
        sf.convert(lambda x: x * x, samples, **options)
    assert caught.value.file == __file__


def test_an_input_may_be_all_zeros_or_have_an_outputs_name():
    fixed = sf.convert(lambda out, rest: out + rest, [(x, 0 * x) for x in NOISE])
    assert snr_db(fixed(NOISE[0], NOISE[1] / 9), NOISE[0] + NOISE[1] / 9) > 60


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing_behind(monkeypatch):
    class Interrupting(Terminal):
        def write(self, text):
            if stage in text:
                raise KeyboardInterrupt
            return super().write(text)

    monkeypatch.setattr(progress, "FIRST_AFTER", 0)
    monkeypatch.setattr(progress, "THEN_EVERY", 0)
    for stage in "calibrating", "tracing", "weighing", "measuring":
        monkeypatch.setattr(sys, "stderr", Interrupting())
        with pytest.raises(KeyboardInterrupt):
            sf.convert(np.tanh, NOISE)
    for stream, is_shown in (Terminal(), True), (io.StringIO(), False):
        monkeypatch.setattr(sys, "stderr", stream)
        sf.convert(np.tanh, NOISE)
        assert ("converting tanh: measuring, 100%" in stream.getvalue()) is is_shown


def test_memory_does_not_grow_with_the_samples():
    def peak(count):
        samples = [NOISE.ravel()[:1600]] * count
        tracemalloc.start()
        sf.convert(lambda x: abs(np.fft.rfft(sf.signal.frames(x, 256, 32))), samples, 40)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(300) < 1.5 * peak(30)


def test_a_front_end_with_a_low_cutoff_is_proved():
    def design(x):
        poles = 0.998 + np.array([2e-3j, -2e-3j])
        return front_end(sf.signal.lfilter([1, -2, 1], np.poly(poles), x))

    assert sf.convert(design, bursts(0).reshape(-1, 80) / 5, 50, ranges=(-1, 1)).pipeline.prove()

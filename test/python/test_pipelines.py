"""A call gives what its launches would, one by one, and a recording refuses what it cannot keep."""
import pickle
import re
import threading

import numpy as np
import pytest
import sfjit as sf
from kernels import axpy


@sf.jit
def add(x, y, out, N: sf.constexpr = 8):
    i = sf.arange(0, N)
    out[i] = x[i] + y[i]


def running_sum(x):
    total, out = sf.state(8), sf.alloc(8)
    with sf.label("sum"):
        add[1](x, total, total)
    add[1](total, total, out)
    return out


def filled(code, shape=8):
    return sf.upload(np.full(shape, code), codes=True)


@pytest.fixture(params=["recorded", "loaded"])
def record(request, tmp_path):
    def through_a_file(*arguments):
        sf.record(*arguments).save(tmp_path / "chain.sfp")
        return sf.Pipeline.load(tmp_path / "chain.sfp")

    return sf.record if request.param == "recorded" else through_a_file


@pytest.mark.parametrize("backend", ["jit", "portable", "interp"])
def test_state_lasts_until_a_reset(record, backend):
    pipeline = record(running_sum, filled(99))
    with sf.backend(backend):
        first, second = pipeline(filled(1)), pipeline(x=filled(2))
        assert (first.codes[0], second.codes[0]) == (2, 6)
        twin, pickled = pipeline.copy(), pickle.loads(pickle.dumps(pipeline))
        pipeline.reset()
        assert [each(filled(1)).codes[0] for each in (pipeline, twin, pickled)] == [2, 8, 8]


def test_counters_are_summed(record):
    result = record(running_sum, sf.alloc(8)).run(filled(1))
    one = add[1](sf.alloc(8), sf.alloc(8), sf.alloc(8)).counters.as_dict()
    assert result.counters.as_dict() == {name: 2 * count for name, count in one.items()}


def test_constants_are_copied_as_each_launch_saw_them(record):
    weights = filled(1)

    def chain(x):
        out = sf.alloc(8)
        add[1](x, weights, out)
        weights.codes[:] = 10
        add[1](out, weights, out)
        return out

    pipeline = record(chain, sf.alloc(8))
    weights.codes[:] = 1000
    assert pipeline(filled(100)).codes[0] == 111


def test_a_temporary_starts_afresh_in_each_call(record):
    def chain(x):
        dirty, half, biased = sf.alloc(8), sf.alloc(8), filled(7)
        add[1](x, x, dirty)
        add[1](dirty, biased, biased)
        add[1](biased, x, half[4:], N=4)
        add[1](half, half, out := sf.alloc(8))
        return out

    pipeline = record(chain, sf.alloc(8))
    for _ in range(2):
        assert pipeline(filled(1)).codes.tolist() == [0] * 4 + [20] * 4


def test_outputs_come_as_they_were_returned(record):
    def several(x):
        out = running_sum(x)
        return out, out, out[2:4].reshape(2, 1), x, filled(5)

    outputs = record(several, sf.alloc(8))(filled(3))
    assert [(each.shape, each.codes.flat[0]) for each in outputs] == [
        ((8,), 6), ((8,), 6), ((2, 1), 6), ((8,), 3), ((8,), 5)]
    assert list(record(lambda x: {"y": running_sum(x)}, sf.alloc(8))(filled(3))) == ["y"]


def test_the_policy_stops_a_call_after_the_step(record):
    def chain(x):
        last = sf.state(8)
        add[1](running_sum(x), x, last)
        return last

    pipeline = record(chain, sf.alloc(8))
    message = r"in step 2 of 'chain' \(add\), 8 results"
    with pytest.raises(sf.SFOverflowError, match=message) as raised:
        pipeline(filled(20000))
    assert raised.value.result.counters.programs == 2
    assert [each.codes[0] for each in pipeline.state] == [20000, 0]
    with sf.errstate(over="warn"), pytest.warns(sf.SFWarning) as warnings:
        pipeline(filled(20000))
    assert len(warnings) == 3 and "step 1 of 'chain' (sum: add)" in str(warnings[0].message)


def test_a_step_keeps_the_policy_that_the_function_chose(record):
    def chain(x):
        with sf.errstate(over="ignore"):
            return running_sum(x)

    assert record(chain, sf.alloc(8)).run(filled(20000)).counters.saturated == 8


def test_a_fault_names_its_step_and_its_line(record):
    def chain(x):
        with sf.label("block"), sf.label("tail"):
            add[1](x, x, out := sf.alloc(7))
        return out

    with pytest.raises(sf.SFDeviceError, match=r"step 1 of 'chain' \(block/tail: add\)") as raised:
        record(chain, sf.alloc(8))(sf.alloc(8))
    assert "out[i] = x[i] + y[i]" in str(raised.value) and raised.value.fault.offset == 7


def after_a_launch(action):
    def chain(x):
        add[1](x, x, out := sf.alloc(8))
        action(out)
        return out

    return chain


def with_a_stale_view(x):
    view = (out := sf.alloc(8)).codes
    add[1](x, x, out)
    return out if view[0] else x


OUTSIDE = sf.alloc(8)


@pytest.mark.parametrize("function, cause", [
    *[(after_a_launch(read), "the host cannot read") for read in (
        lambda b: b.values, lambda b: b.codes, lambda b: b[0], lambda b: b[[0, 1]], str, np.sum,
        lambda b: b[1:3].copy(), lambda b: b.__setitem__(0, 0), sf.upload, np.from_dlpack,
        lambda b: add[1].events(b, b, b))],
    (lambda x: x.values, "the host cannot read"),
    (lambda x: sf.state(1)[0], "the host cannot read"),
    (with_a_stale_view, "the host cannot read"),
    (lambda x: add[1](x, x, OUTSIDE), r"step 1 .* 'out' is stored to, and comes from outside"),
    (lambda x: add[1](x, x, x), "'out' is stored to, and is an input"),
    (lambda x: add[1](x, x, sf.alloc(8)).counters, "has not run"),
    (lambda x: None, "must be a buffer, not NoneType"),
    (lambda x: (), "needs an output"),
    (lambda x: x[::2], "not contiguous"),
    (lambda x: {"x": x}, "are called 'x'"),
    (lambda x, y: x, "missing a required argument")])
def test_what_cannot_be_recorded_is_refused(function, cause):
    with pytest.raises((sf.SFLaunchError, BufferError), match=cause):
        sf.record(function, sf.alloc(8))
    assert add[1](OUTSIDE, OUTSIDE, OUTSIDE).counters.programs == 1


def test_a_buffer_that_leaves_the_recording_cannot_be_read():
    kept = []
    sf.record(after_a_launch(kept.append), sf.alloc(8))
    with pytest.raises(sf.SFLaunchError, match="only during a call"):
        kept[0][2:].values


@pytest.mark.parametrize("inputs, cause", [
    ([sf.alloc(9)], r"sf16 of shape \(8,\), and this is sf16 of shape \(9,\)"),
    ([sf.alloc((2, 4))], r"of shape \(2, 4\)"), ([sf.alloc(8, sf.int16)], "this is int16"),
    ([sf.alloc(16)[::2]], "not contiguous"), ([np.zeros(8)], "sf.upload"),
    ([], "missing its input 'x'"), ([sf.alloc(8)] * 2, "takes 1 input, not 2")])
def test_a_wrong_input_is_refused(inputs, cause):
    with pytest.raises(sf.SFLaunchError, match=cause):
        sf.record(running_sum, sf.alloc(8))(*inputs)


def test_a_pipeline_may_be_a_part_of_another():
    inner, total = sf.record(running_sum, sf.alloc(8)), sf.state(8)

    def outer(x):
        with sf.label("first"):
            x = inner(x)
        add[1](inner(x), total[:], total)
        return total

    pipeline = sf.record(outer, sf.alloc(8))
    assert [step.label for step in pipeline.steps] == ["first/sum", "first", "sum", "", ""]
    assert [pipeline(filled(1)).codes[0] for _ in range(2)] == [6, 30]
    assert not inner.state[0].codes.any() and not total.codes.any()


def test_threads_take_turns_at_the_state():
    pipeline, one = sf.record(running_sum, sf.alloc(8)), filled(1)
    threads = [threading.Thread(target=lambda: [pipeline(one) for _ in range(2000)])
               for _ in range(4)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert pipeline.state[0].codes.tolist() == [8000] * 8


def test_a_large_step_uses_threads():
    def chain(x):
        axpy[x.size // 1024](0.5, x, out := sf.alloc(x.size), x.size, BLOCK=1024)
        return out

    x = sf.random(1 << 21)
    with sf.backend(threads=2):
        assert sf.record(chain, x).run(x).threads == 2


@pytest.mark.parametrize("block", [256, 8192])
def test_twelve_steps_share_their_scratch(block):
    def chain(x):
        for _ in range(12):
            axpy[8192 // block](0.5, x, x := sf.alloc(8192), 8192, BLOCK=block)
        return x

    pipeline = sf.record(chain, sf.alloc(8192))
    header = pipeline.compile(name="chain", target="native").header
    assert pipeline.arena_bytes == 32 << 10
    assert int(re.search(r"chain_SCRATCH_BYTES (\d+)", header)[1]) < 48 << 10


@sf.jit
def dense(x, w, out):
    columns = sf.program_id(0) * 32 + sf.arange(0, 32)
    weights = w[sf.arange(0, 70)[:, None] * 96 + columns]
    out[sf.arange(0, 8)[:, None] * 96 + columns] = sf.narrow(
        sf.dot(sf.to_code(x[offsets(8, 70)]), weights), 15)


def test_weights_are_bounded_and_packed_while_compiling(record):
    small, large = (sf.upload(sf.fixed(sf.random((70, 96), seed).values, bits))
                    for seed, bits in ((1, 9), (2, 15)))

    def layers(x):
        outputs = sf.alloc((8, 96)), sf.alloc((8, 96))
        for weights, out in zip((small, large), outputs):
            dense[3](x, weights, out)
        return outputs

    x = sf.random((8, 70), 3, 0.1)
    pipeline = record(layers, x)
    _, first, second = pipeline.explain().split("\nStep ")
    assert "packed once, while compiling" in first and "packed once, while compiling" in second
    assert "if its weights are small enough" not in first
    for got, expected in zip(pipeline(x), layers(x)):
        assert np.array_equal(got.codes, expected.codes)


@sf.jit
def look_up(x, table, out):
    i = sf.arange(0, 128)
    out[i] = sf.from_code(table[sf.to_code(x[i])])


@sf.jit
def decay(x, out):
    def step(t, level):
        level = out[sf.program_id(0) * 5 + t] = sf.fma(level, 0.5, x[t])
        return level

    sf.fori_loop(0, 5, step, 0.0)


@pytest.mark.parametrize("dtype", [sf.int16, sf.int32, sf.int64])
def test_a_constant_may_be_narrower_than_its_type(dtype):
    table = sf.upload(np.arange(300) * -7, dtype=dtype)

    def chain(x):
        look_up[1](x, table, out := sf.alloc(128))
        return out

    x = sf.upload(np.arange(128) * 2, codes=True)
    assert np.array_equal(sf.record(chain, x)(x).codes, x.codes * -7)


@pytest.mark.parametrize("programs", range(1, 10))
def test_a_short_grid_runs_its_own_programs_alone(programs):
    def chain(x):
        decay[programs](x, out := sf.alloc(50))
        return out

    x = sf.random(5, scale=0.4)
    assert np.array_equal(sf.record(chain, x)(x).codes, chain(x).codes)


def offsets(rows, columns):
    return sf.arange(0, rows)[:, None] * columns + sf.arange(0, columns)


@sf.jit
def stages(x, out):
    value = x[offsets(2, 4)]
    for gain in 2, 3:
        with sf.label(f"times {gain}"):
            value = sf.scale(value, gain)
    out[offsets(2, 4)] = value


def test_reports_go_by_step_and_by_label(record):
    def chain(x):
        x = running_sum(x)
        with sf.label("boost"):
            stages[1](x, out := sf.alloc(8))
        return out

    pipeline, x = record(chain, sf.alloc(8)), filled(4000)
    assert pipeline.check(x) is None
    events, accuracy, proof = pipeline.events(x), pipeline.accuracy(x), pipeline.prove()
    for report in events, accuracy, proof:
        assert [step.label for step in report.steps] == ["sum", "", "boost"]
        assert "Step 3, boost: stages" in str(report) and ", in times 3: " in str(report)
        assert "sf.arange" not in str(report)
    assert [line.label for line in events.steps[2].lines if line.events] == ["times 3"]
    assert accuracy.outputs["out"].max_error == 48000 - 32767
    shares = re.findall(r"([\d.]+)% \|", pipeline.explain())
    assert len(shares) == 3 and sum(map(float, shares)) == pytest.approx(100, abs=0.2)
    assert not pipeline.state[0].codes.any()


def test_an_accuracy_scope_follows_the_state_from_call_to_call():
    pipeline = sf.record(running_sum, sf.alloc(8))
    with sf.accuracy() as scope:
        outputs = [pipeline(sf.upload([0.01] * 8)) for _ in range(3)]
    assert scope.twin(outputs[-1]) == pytest.approx(0.06, abs=1e-12)
    assert scope.reports[0].label == "step 1, sum" and not scope.reports[0].exact_buffers


@pytest.mark.parametrize("change, cause", [
    (lambda b: b"", "empty"), (lambda b: b[:20], "cut short"), (lambda b: b[:-1], "cut short"),
    (lambda b: b + b"\0", "too long"), (lambda b: b[:-9] + b"?" + b[-8:], "checksum"),
    (lambda b: b.replace(b"\r\n", b"\n"), "text mode"), (lambda b: b"PK" + b, "no pipeline"),
    (lambda b: b[:8] + b"\x63" + b[9:], "version 99")])
def test_a_file_that_is_not_whole_is_refused_by_name(change, cause, tmp_path):
    path = tmp_path / "chain.sfp"
    sf.record(running_sum, sf.alloc(8)).save(path)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(sf.SFCompileError, match=f"chain.sfp: .*{cause}"):
        sf.Pipeline.load(path)


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with open(tmp_path / "huge.sfp", "wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(sf.SFCompileError, match="huge.sfp: .* limit of 1024 MiB"):
        sf.Pipeline.load(tmp_path / "huge.sfp")


def test_a_file_holds_only_the_lines_that_reports_show(tmp_path):
    sf.record(running_sum, sf.alloc(8)).save(tmp_path / "chain.sfp")
    saved = (tmp_path / "chain.sfp").read_bytes()
    assert b"out[i] = x[i] + y[i]" in saved and b"import threading" not in saved


@sf.jit
def weigh(x, weights, out):
    i = sf.arange(0, 16)
    matrix = i[:, None] * 16 + i[None, :]
    out[matrix] = sf.dot(x[matrix], weights[matrix])


def test_the_cache_leads_each_set_of_weights_to_its_own_code(tmp_path, monkeypatch):
    monkeypatch.setenv("SFJIT_CACHE_DIR", str(tmp_path))
    x, *all_weights = np.random.default_rng(0).integers(-99, 99, (3, 16, 16), np.int16)

    def run_each():
        for each in all_weights:
            def layer(x):
                weigh[1](x, weights, out := sf.alloc((16, 16), dtype=sf.int32))
                return out

            weights, given = (sf.upload(values, dtype=sf.int16) for values in (each, x))
            with sf.backend("interp"):
                pipeline = sf.record(layer, given)
            assert np.array_equal(pipeline(given).values, x.astype(int) @ each)
        return {path: path.stat().st_ino for path in tmp_path.rglob("*.sfo")}

    written = run_each()
    assert len(written) == 4 and run_each() == written
    by_size = sorted(written, key=lambda path: path.stat().st_size)
    for evicted in by_size[:2], by_size[2:]:
        for path in evicted:
            path.unlink()
        assert run_each().keys() == written.keys()


@sf.jit
def pick_rows(x, rows, out):
    row, lanes = sf.program_id(0), sf.arange(0, 4096)
    out[row * 4096 + lanes] = x[rows[row] * 4096 + lanes]


def test_a_gather_by_constant_offsets_runs_on_threads():
    x = np.random.default_rng(0).uniform(-1, 1, (64, 4096))
    order = np.arange(1024) * 7 % 64
    rows = sf.upload(order, dtype=sf.int32)

    def picked(x):
        pick_rows[1024](x, rows, out := sf.alloc((1024, 4096)))
        return out

    scale = sf.Scale(2**-14)
    pipeline = sf.record(picked, sf.alloc(x.shape)).with_scales({"x": scale, "out": scale})
    with sf.backend(threads=2):
        run = pipeline.run(x)
        assert run.threads == 2 and np.array_equal(run.outputs, np.rint(x * 2**14)[order] / 2**14)
        # So large an input is quantized on threads too, and each one's values are checked.
        for place in (0, 5), (63, 4095):
            loud = x.copy()
            loud[place] = 3
            with pytest.raises(sf.SFOverflowError, match=f"at index {place[0] * 4096 + place[1]}"):
                pipeline(loud)

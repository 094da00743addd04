"""sf.from_onnx and sfjit-convert, on small networks against NumPy."""
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest
import sfjit as sf
from designs import snr_db
from models import Builder, conv, lstm, residual_network, sigmoid, softmax
from onnx import TensorProto, helper
from test_libraries import BASELINE, COUNTERS, figures, link, output

rng = np.random.default_rng(25)
IMAGES = rng.normal(size=(48, 1, 3, 16, 16)).astype(np.float32)
CONVERT = Path(os.environ["SFJIT_BUILD"]) / "bin/sfjit-convert"


def on_new_data(model, formula, shape, snr=60, count=24, **options):
    """Converts on half of some noise, and holds the result to the formula on the rest."""
    seen, unseen = rng.normal(size=(2, count, *shape))
    network = sf.from_onnx(model, seen, snr, **options)
    assert network.pipeline.check(unseen[0]) is None
    got, exact = np.array([network(x) for x in unseen]), np.array([formula(x) for x in unseen])
    assert got.shape == exact.shape and snr_db(got, exact) > snr - 3
    return network


def formats(network):
    return {each for row in network.report().rows for each in row.format.split("; ")}


@pytest.fixture(scope="module")
def residual():
    return sf.from_onnx(residual_network()[0], IMAGES)


def test_a_network_has_a_step_for_each_layer_and_none_for_a_shape():
    network = on_new_data(*residual_network(), IMAGES.shape[1:])
    # The first two copy their input into its padding. The stem's result is also added later.
    assert [step.label for step in network.pipeline.steps] == [
        "stem", "stem", "depthwise", "depthwise", "pointwise", "pool", "dense"]
    assert not formats(network) & {"32 bits", "fused, 64 bits"}


def test_the_report_is_by_node(residual):
    report = residual.report(IMAGES[:4])
    rows = {row.text: row for row in report.rows}
    assert (rows["depthwise"].op, rows["depthwise"].line) == ("Conv", 4) and "norm" not in rows
    assert 60 < rows["dense"].snr_db < 100 and sum(row.time for row in report.rows) > 0.99
    assert "\nnode  op" in repr(report) and "| pointwise" in repr(report)
    loud = residual.report([IMAGES[0] * 8])
    assert loud.rows[0].op == "input image" and loud.rows[0].saturated > 0


@pytest.mark.parametrize("snr, form", [(80, "22 bits"), (110, "32 bits")])
def test_more_is_reached_with_wider_tensors(snr, form):
    assert form in formats(on_new_data(*residual_network(), IMAGES.shape[1:], snr))


@pytest.mark.parametrize("channels, outputs, groups, taps, stride, pad, dilation", [
    (3, 8, 1, 3, 1, 1, 1), (8, 8, 8, 3, 2, 1, 1), (4, 12, 4, 3, 1, 2, 2), (6, 4, 2, 2, 3, 0, 1),
    (1, 1, 1, 1, 1, 0, 1), (5, 1, 1, 1, 2, 0, 1), (2, 3, 1, 3, 1, 9, 9)])
def test_convolutions(channels, outputs, groups, taps, stride, pad, dilation):
    b = Builder()
    w, bias = b.weights(outputs, channels // groups, taps, taps), b.weights(outputs)
    y = b("Conv", "x", w, bias, group=groups, strides=[stride] * 2, pads=[pad] * 4,
          dilations=[dilation] * 2)
    on_new_data(b.model({"x": ["batch", channels, None, "wide"]}, b("Relu", y)),
                lambda x: np.maximum(conv(x, w, stride, pad, dilation) + bias[:, None, None], 0),
                (2, channels, 7, 9))


def test_a_transposed_convolution_is_one_on_a_stuffed_input():
    b = Builder()
    w = b.weights(4, 3, 3, 3)

    def formula(x):
        stuffed = np.zeros((1, 4, 9, 11))
        stuffed[..., ::2, ::2] = x
        return conv(stuffed, w.swapaxes(0, 1)[..., ::-1, ::-1], pad=3, dilation=2)

    y = b("ConvTranspose", "x", w, strides=[2, 2], dilations=[2, 2], pads=[1] * 4)
    on_new_data(b.model({"x": [1, 4, 5, 6]}, y), formula, (1, 4, 5, 6))


def test_weights_are_rounded_for_terms_that_move_together():
    b = Builder()
    w = b.weights(16, 256)
    model = b.model({"x": [64, 256]}, b("Gemm", "x", w, transB=1))
    alike = rng.normal(size=(2, 16, 64, 1)) + rng.normal(size=(2, 16, 64, 256)) / 30
    shaped, plain = (sf.from_onnx(model, each, 30).report(alike[1]).snr_db
                     for each in (alike[0], rng.normal(size=(16, 64, 256))))
    assert shaped > plain + 6


def test_ranges_prove_a_shallow_network_and_cost_a_deep_one_nothing():
    b = Builder()
    y = b("MatMul", b("Relu", b("MatMul", "x", b.weights(16, 8))), b.weights(8, 4))
    shallow = sf.from_onnx(b.model({"x": [16]}, y), rng.uniform(-1, 1, (99, 16)), ranges=(-1, 1))
    assert shallow.pipeline.prove({"x": (-1, 1)})
    deep = sf.from_onnx(residual_network()[0], IMAGES, 50, ranges=(-5, 5))
    assert formats(deep) == {"16 bits", "fused, 32 bits"}


def test_a_loop_over_steps_shares_its_kernels():
    b, x, layers = Builder(), "x", []
    for size in 5, 12:
        layers.append([b.weights(1, 48, size) * 7, b.weights(1, 48, 12) * 7, b.weights(1, 96)])
        x = b("Squeeze", b("LSTM", x, *layers[-1], hidden_size=12), [1])

    def formula(x):
        for each in layers:
            x = np.array(list(lstm(x, *each)))
        return x

    network = on_new_data(b.model({"x": ["steps", 2, 5]}, x), formula, (30, 2, 5))
    assert len({step.trace.emit() for step in network.pipeline.steps}) < 15
    assert 60 <= network.report().snr_db == pytest.approx(network.snr_db, abs=0.01)


def streaming_lstm():
    b = Builder()
    layer = b.weights(1, 32, 4) * 6, b.weights(1, 32, 8) * 6, b.weights(1, 64)
    b("LSTM", "x", *layer, "", "h", "c", hidden_size=8, outputs=["y", "h_out", "c_out"])
    return b.model({"x": [3, "batch", 4], "h": [1, "batch", 8], "c": [1, "batch", 8]},
                   "h_out", "y", "c_out"), layer


def test_a_state_goes_from_call_to_call_and_into_the_file(tmp_path):
    model, layer = streaming_lstm()
    seen, unseen = rng.normal(size=(2, 40, 3, 2, 4))
    network = sf.from_onnx(model, seen, state={"h": "h_out", "c": "c_out"})
    assert [each.name for each in network.inputs + network.outputs] == ["x", "y"]
    got = np.concatenate([network(x) for x in unseen])
    assert snr_db(got[:, 0], np.array(list(lstm(np.concatenate(unseen), *layer)))) > 57
    assert network.report().snr_db == pytest.approx(network.snr_db, abs=0.01)

    network.pipeline.save(tmp_path / "net.sfp")
    network.reset()
    for fresh in network, sf.Pipeline.load(tmp_path / "net.sfp"):
        assert np.array_equal(np.concatenate([fresh(x) for x in unseen]), got)


def test_a_cell_has_room_to_drift_far_beyond_the_samples():
    b = Builder()
    layer = np.array([[[0], [0], [0], [9.0]]]), np.zeros((1, 4, 1)), np.full((1, 8), 15.0) * (
        np.arange(8) < 3)
    b("LSTM", "x", *layer, "", "h", "c", hidden_size=1, outputs=["y", "h_out", "c_out"])
    model = b.model(dict.fromkeys("xhc", [1, 1, 1]), "y", "h_out", "c_out")
    network = sf.from_onnx(model, np.tile([0.1, -0.1], 10).reshape(-1, 1, 1, 1), 40,
                           state={"h": "h_out", "c": "c_out"})
    stream = np.repeat([0.1, -0.1], [300, 600]).reshape(-1, 1, 1, 1)
    got = np.array([network(x) for x in stream]).ravel()
    assert abs(np.argmax(got < 0) - 600) < 20


def test_a_cell_that_forgets_nothing_gathers_no_bias():
    b, bias = Builder(), np.repeat([30.0, 0], [48, 80])[None]
    layer = np.eye(64, 16, -48)[None], np.zeros((1, 64, 16)), bias
    y, h, c = b("LSTM", "x", *layer, "", *(b("Gather", "state", [k]) for k in (0, 1)),
                hidden_size=16, outputs=3)
    model = b.model({"x": [1, 1, 16], "state": [2, 1, 16]}, y,
                    b("Concat", h, c, axis=0, outputs=["next"]))
    stream = np.random.default_rng(0).normal(size=(1000, 1, 1, 16)) / 100
    network = sf.from_onnx(model, stream, 64, state={"state": "next"})
    got = np.array([network(x) for x in stream])
    assert snr_db(got[:, 0, 0], np.array(list(lstm(stream[:, 0], *layer)))) > 64


def test_states_that_swap_see_each_others_old_values():
    b = Builder()
    b("Add", "b", "x", outputs=["a_out"])
    b("Mul", "a", 0.5, outputs=["b_out"])
    model = b.model({"x": [4], "a": [4], "b": [4]}, b("Sub", "a", "b"), "a_out", "b_out")
    state = np.zeros((2, 4))

    def formula(x):
        result, state[:] = state[0] - state[1], [state[1] + x, state[0] / 2]
        return result

    on_new_data(model, formula, (4,), state={"a": "a_out", "b": "b_out"})


def test_several_inputs_and_outputs_keep_their_names(tmp_path):
    b = Builder()
    b("Add", "in.0", "in:1", outputs=["/sum"])
    b("Mul", "in.0", "in:1", outputs=["product"])
    x, y = rng.normal(size=(2, 8, 5))
    network = sf.from_onnx(b.model({"in.0": [5], "in:1": [5]}, "/sum", "product"),
                           [{"in:1": v, "in.0": u} for u, v in zip(x, y)])
    network.pipeline.save(tmp_path / "net.sfp")
    for each in network, sf.Pipeline.load(tmp_path / "net.sfp"):
        total, product = results = each(x[0], **{"in:1": y[0]})
        assert isinstance(results, tuple) and [p.name for p in each.outputs] == ["/sum", "product"]
        assert np.allclose([total, product], [x[0] + y[0], x[0] * y[0]], atol=5e-3)


def branches_of(operand, then_op, else_op):
    def branch(op):
        inner = Builder()
        return inner.graph({}, [inner(op, operand)])

    return {"then_branch": branch(then_op), "else_branch": branch(else_op)}


def test_shapes_decide_an_if_and_a_reshape():
    b, branches = Builder(), branches_of("flat", "Neg", "Abs")
    rows = b("Gather", b("Shape", "x"), 0)
    half = b("Unsqueeze", b("Div", b("Size", "x"), 2), [0])
    b("Reshape", "x", b("Concat", half, [-1], axis=0), outputs=["flat"])
    model = b.model({"x": ["rows", 6]}, b("If", b("Equal", rows, 1), **branches))
    on_new_data(model, lambda x: -x.reshape(-1, 2), (1, 6))
    on_new_data(model, lambda x: abs(x).reshape(-1, 2), (3, 6))


def by_rate():
    b, branches = Builder(), branches_of("x", "Neg", "Abs")
    model = b.model({"x": [6]}, b("If", b("Equal", "sr", 16000), **branches))
    model.graph.input.append(helper.make_tensor_value_info("sr", TensorProto.INT64, [1]))
    return model


def test_an_input_that_never_changes_decides_an_if(tmp_path):
    on_new_data(by_rate(), np.negative, (6,), constants={"sr": 16000})
    onnx.save(by_rate(), str(tmp_path / "net.onnx"))
    np.save(tmp_path / "x.npy", x := rng.normal(size=(9, 6)))
    output(CONVERT, "net.onnx", "--samples", "x.npy", "--constant", "sr=8000", "-o", "net.sfp",
           cwd=tmp_path)
    assert np.allclose(sf.Pipeline.load(tmp_path / "net.sfp")(x[0]), abs(x[0]), atol=1e-3)


def test_an_op_that_never_runs_may_be_one_that_sfjit_lacks():
    b, branches = Builder(), branches_of("x", "Neg", "Det")
    b("TopK", "x", [1])
    model = b.model({"x": None}, b("If", b("Equal", b("Size", "x"), 4), **branches))
    on_new_data(model, lambda x: -x, (2, 2))
    with pytest.raises(sf.SFCompileError, match="lacks 1 of its ops.*\n  Det, in 'Det0'"):
        sf.from_onnx(model, np.ones((1, 3, 3)))


@pytest.mark.parametrize("op, share, size", [("Floor", 0.7, 7), ("Ceil", 0.1, 1)])
def test_a_size_is_worked_out_in_float32(op, share, size):
    b = Builder()
    scaled = b(op, b("Mul", b("Cast", b("Shape", "x"), to=TensorProto.FLOAT), share))
    y = b("Slice", "x", [0], b("Cast", scaled, to=TensorProto.INT64))
    on_new_data(b.model({"x": [10]}, y), lambda x: x[:size], (10,))


def test_a_long_name_is_whole_in_the_report():
    b, name = Builder(), "model/" + "block/" * 30 + "Abs"
    network = sf.from_onnx(b.model({"x": None}, b("Abs", "x", name=name)), IMAGES)
    assert name in [row.text for row in network.report().rows]


def test_a_function_takes_its_callers_attributes():
    b, inner = Builder(), helper.make_node("LeakyRelu", ["u"], ["v"])
    inner.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    model = b.model({"x": [9]}, b("Leak", b("Leak", "x", domain="own", slope=0.5), domain="own"))
    model.functions.add(domain="own", name="Leak", input=["u"], output=["v"], node=[inner],
                        attribute=["slope"])
    on_new_data(model, lambda x: np.where(x < 0, x * 0.005, x), (9,))


@pytest.mark.parametrize("hidden", [-1e4, -1e9, np.finfo(np.float32).min, -np.inf])
@pytest.mark.parametrize("op", ["Add", "Where"])
def test_attention_with_a_causal_mask(op, hidden):
    b, later = Builder(), np.triu(np.ones((8, 8), bool), 1)
    weights = [b.weights(16, 16) for _ in range(3)]
    q, k, v = (b("Transpose", b("Reshape", b("MatMul", "x", w), [8, 2, 8]), perm=perm)
               for w, perm in zip(weights, [(1, 0, 2), (1, 2, 0), (1, 0, 2)]))
    scores = b("Div", b("MatMul", q, k), 3.0)
    scores = (b(op, scores, np.where(later, hidden, 0)) if op == "Add" else
              b(op, later, hidden, scores))

    def formula(x):
        q, k, v = ((x @ w).reshape(8, 2, 8).swapaxes(0, 1) for w in weights)
        return softmax(np.where(later, -np.inf, q @ k.swapaxes(1, 2) / 3)) @ v

    on_new_data(b.model({"x": [8, 16]}, b("MatMul", b("Softmax", scores), v)), formula, (8, 16), 55)


@pytest.mark.parametrize("op, formula", [("Sigmoid", sigmoid), ("Softmax", softmax)])
def test_a_probability_has_room_for_1_whatever_the_samples_reach(op, formula):
    b = Builder()
    samples = rng.uniform(-9, -8, (16, 100))
    network = sf.from_onnx(b.model({"x": [100]}, b(op, "x")), samples, 50)
    sure = np.where(np.arange(100) == 7, 6.0, -8.0)
    assert np.allclose(network(sure), formula(sure), atol=1e-3)


def test_a_product_that_is_seldom_large_has_more_room():
    b = Builder()
    rare = b("Mul", b("Relu", b("Sub", "x", 1.0)), b("Tanh", "x"))
    samples = np.append(np.linspace(-1.5, 1, 63), 1.1).reshape(16, 4)
    network = sf.from_onnx(b.model({"x": [4]}, b("Transpose", rare)), samples, 40)
    assert np.allclose(network(np.full(4, 1.5)), 0.5 * np.tanh(1.5), atol=1e-3)


def test_a_power_spectrum_keeps_its_faint_bands_through_a_layer():
    b = Builder()
    w, bands = b.weights(16, 32), np.abs(b.weights(16, 4))
    power = b("Pow", b("Gemm", "x", w, transB=1), 2.0)
    model = b.model({"x": [5, 32]}, b("Log", b("MatMul", power, bands)))
    seen, unseen = rng.normal(size=(2, 16, 5, 32)) * 10.0**-np.arange(5)[:, None]
    network = sf.from_onnx(model, seen)
    assert "44 bits" in formats(network)
    assert snr_db(np.array([network(x) for x in unseen]), np.log((unseen @ w.T)**2 @ bands)) > 57


def test_pixels_that_come_as_integers_are_cast():
    b = Builder()
    model = b.model({"x": [4, 6]}, b("Div", b("Cast", b("Transpose", "x"), to=1), 255.0),
                    kind=TensorProto.UINT8)
    pixels = rng.integers(0, 256, (8, 4, 6), np.uint8)
    assert np.allclose(sf.from_onnx(model, pixels)(pixels[0]), pixels[0].T / 255, atol=1e-4)


def test_external_data_lie_beside_the_model(tmp_path, residual):
    onnx.save(residual_network()[0], str(tmp_path / "net.onnx"), save_as_external_data=True,
              location="net.data", size_threshold=0)
    network = sf.from_onnx(tmp_path / "net.onnx", IMAGES)
    assert network.pipeline.name == "net"
    assert np.array_equal(network(IMAGES[0]), residual(IMAGES[0]))


def test_threads_give_the_same_bits():
    b, x = Builder(), "x"
    for _ in range(3):
        x = b("Relu", b("Conv", x, b.weights(32, 32, 3, 3), pads=[1] * 4))
    image = rng.normal(size=(1, 32, 48, 48))
    pipeline, runs = sf.from_onnx(b.model({"x": image.shape}, x), [image], 40).pipeline, []
    for threads in 1, 2, 1, 2:
        with sf.backend(threads=threads):
            runs.append(pipeline.run(image))
    assert [each.threads for each in runs] == [1, 2, 1, 2]
    assert all(np.array_equal(each.outputs, runs[0].outputs) for each in runs)
    assert all(figures(each) == figures(runs[0]) for each in runs)


@pytest.mark.parametrize("target", dict.fromkeys([BASELINE, "x86-64-v3", "aarch64"]))
def test_a_library_has_the_jits_bits_and_counters(residual, target, tmp_path):
    codes = residual.inputs[0].quantize(IMAGES[0])
    residual.pipeline.compile(name="net", target=target).save(tmp_path)
    (tmp_path / "main.c").write_text(textwrap.dedent(f"""
        #include <stdio.h>
        #include <string.h>
        #include "net.h"
        static const int16_t image[] = {{{", ".join(map(str, codes.codes.ravel()))}}};
        int main(void) {{
          static net_state state;
          static char scratch[net_SCRATCH_BYTES];
          int16_t scores[10];
          sfjit_aot_result result;
          memset(scratch, 77, sizeof scratch);
          if (net(&state, image, scores, scratch, sizeof scratch, &result)) return 1;
          for (int k = 0; k < 10; ++k) printf("%d ", scores[k]);
          {"".join(f'printf("%lld ", (long long)result.counters.{name});' for name in COUNTERS)}
        }}
        """))
    printed = output(*link(target, tmp_path, "main.c", "libnet.a"))
    run = residual.pipeline.run(codes)
    assert list(map(int, printed.split())) == [*run.outputs.codes.ravel(), *figures(run)]


def test_the_command_saves_a_network_that_runs_without_onnx(tmp_path, residual):
    onnx.save(residual_network()[0], str(tmp_path / "net.onnx"))
    np.save(tmp_path / "stacked.npy", IMAGES[:, 0])
    np.savez(tmp_path / "named.npz", image=IMAGES)
    for samples in "stacked.npy", "named.npz", "image=stacked.npy":
        report = output(CONVERT, "net.onnx", "--samples", samples, "-o", "net.sfp", cwd=tmp_path)
        assert report.startswith(f"net: {residual.snr_db:.1f} dB") and "| depthwise" in report
    subprocess.run([sys.executable, "-c", textwrap.dedent("""
        import sys
        sys.modules["onnx"] = None
        import numpy as np, pytest, sfjit as sf
        np.save("scores", sf.Pipeline.load("net.sfp")(np.load("stacked.npy")[:1]))
        with pytest.raises(sf.SFLaunchError, match="pip install onnx"):
            sf.from_onnx("net.onnx", [])
        """)], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "scores.npy"), residual(IMAGES[0]))


def test_the_command_takes_a_state_and_a_range(tmp_path):
    onnx.save(streaming_lstm()[0], str(tmp_path / "net.onnx"))
    np.save(tmp_path / "x.npy", rng.uniform(-1, 1, (20, 3, 1, 4)))
    output(CONVERT, "net.onnx", "--samples", "x.npy", "--state", "h=h_out", "--state", "c=c_out",
           "--range", "x=-4:4", "--snr-db", "50", "-o", "net.sfp", cwd=tmp_path)
    pipeline = sf.Pipeline.load(tmp_path / "net.sfp")
    assert len(pipeline.state) == 2 and pipeline.inputs[0].scale == 4 / 32768


def test_the_digits_model_has_the_examples_weights():
    folder = Path(__file__).resolve().parents[2] / "examples/digits"
    weights = onnx.load(str(folder / "digits.onnx")).graph.initializer
    assert len(weights) == 4 and all(np.array_equal(
        onnx.numpy_helper.to_array(each), np.load(folder / f"{each.name}.npy")) for each in weights)

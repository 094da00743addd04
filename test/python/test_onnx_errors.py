"""What sf.from_onnx and sfjit-convert refuse, and how they say why."""
import subprocess

import numpy as np
import onnx
import pytest
import sfjit as sf
from models import Builder, residual_network
from onnx import TensorProto, helper
from sfjit.converter.onnx_front.operators import OPERATORS
from test_onnx import CONVERT, IMAGES, by_rate, streaming_lstm

WHOLE = residual_network()[0].SerializeToString()
X = np.random.default_rng(0).normal(size=(2, 1, 2, 4, 4))


def one_node(op, *inputs, opset=17, **attributes):
    b = Builder()
    result = b(op, *inputs, name="culprit", **attributes)
    return b.model({"x": X.shape[1:]}, *np.atleast_1d(result), opset=opset)


@pytest.mark.parametrize("contents, cause", [
    *((WHOLE[:size], "cut short") for size in (0, 1, 2, 100, len(WHOLE) // 2, len(WHOLE) - 4)),
    (b"PK\3\4 a checkpoint", "no ONNX model"),
    (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
], ids=lambda each: each if isinstance(each, str) else len(each))
def test_a_file_that_is_not_a_whole_model(tmp_path, contents, cause):
    (tmp_path / "net.onnx").write_bytes(contents)
    with pytest.raises(sf.SFCompileError, match=f"net.onnx: .*{cause}"):
        sf.from_onnx(tmp_path / "net.onnx", IMAGES)


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(sf.SFCompileError, match="net.onnx: No such file"):
        sf.from_onnx(tmp_path / "net.onnx", IMAGES)


def test_a_damaged_model_converts_or_is_refused(tmp_path):
    b = Builder()
    y = b("Conv", "x", b.weights(1, 2, 1, 2), pads=[0, 1, 0, 1], strides=[1, 2])
    y = b("MaxPool", b("Resize", y, "", [1.0, 1, 2, 2]), kernel_shape=[2, 2])
    y = b("Softmax", b("Slice", b("Reshape", y, [1, -1]), [1], [9], [1]), axis=1)
    whole, random = b.model({"x": X.shape[1:]}, y).SerializeToString(), np.random.default_rng(1)
    refused = 0
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.choice([0, 1, 2, 7, 127, 255])
        (tmp_path / "net.onnx").write_bytes(damaged)
        try:
            sf.from_onnx(tmp_path / "net.onnx", X, 20)
        except sf.SFError as error:
            assert not isinstance(error, sf.SFInternalError)
            refused += 1
    assert 200 < refused < 400


def test_external_data_that_are_missing_cut_or_elsewhere(tmp_path):
    path, data = tmp_path / "net.onnx", tmp_path / "net.data"
    onnx.save(model := residual_network()[0], str(path), save_as_external_data=True,
              location="net.data", size_threshold=0)
    data.write_bytes(data.read_bytes()[:-5])
    with pytest.raises(sf.SFCompileError, match="net.data', which is cut short"):
        sf.from_onnx(path, IMAGES)
    data.unlink()
    with pytest.raises(sf.SFCompileError, match="'c0' is in .*net.data', which is missing"):
        sf.from_onnx(path, IMAGES)
    model.graph.initializer[0].external_data[0].value = "../net.data"
    path.write_bytes(model.SerializeToString())
    with pytest.raises(sf.SFCompileError, match="within the folder"):
        sf.from_onnx(path, IMAGES)


def test_one_error_lists_every_op_that_is_lacking():
    b = Builder()
    y = b("TopK", b("Det", b("Det", "x", name="first"), name="second"), [1], name="third")
    with pytest.raises(sf.SFCompileError) as caught:
        sf.from_onnx(b.model({"x": None}, b("Relu", y, domain="theirs", name="fourth")), X)
    assert str(caught.value).splitlines()[1:] == [
        "  Det, in 'first', 'second'", "  TopK, in 'third'", "  theirs.Relu, in 'fourth'"]


def test_a_quantized_model():
    b = Builder()
    y = b("DequantizeLinear", b("QuantizeLinear", "x", 0.1), 0.1)
    with pytest.raises(sf.SFCompileError, match="already quantized"):
        sf.from_onnx(b.model({"x": None}, y), X)


@pytest.mark.parametrize("op", sorted(OPERATORS))
def test_no_op_ignores_an_attribute(op):
    recurrent = op in ("RNN", "GRU", "LSTM")
    with pytest.raises(sf.SFCompileError, match=f"{op} 'culprit': .* its attribute 'novel'"):
        sf.from_onnx(one_node(op, *["x"] * (1 + 2 * recurrent) * (op != "Constant"), novel=1), X)


@pytest.mark.parametrize("model, cause", [
    (one_node("Conv", "x", np.ones((1, 3, 1, 1))), "has 2 channels, and its weights take 3"),
    (one_node("Conv", "x", np.ones((1, 2, 5, 5))), "a window of 5 does not fit an axis of 4"),
    (one_node("Conv", "x", np.ones((1, 2, 1, 1)), strides=[0, 1]), r"strides are \[0, 1\]"),
    (one_node("Conv", "x", np.ones((1, 2, 1, 1)), auto_pad="SOME"), "auto_pad is 'SOME'"),
    (one_node("Conv", "x", np.full((1, 2, 1, 1), np.nan)), "holds NaN"),
    (one_node("Conv", "x", "nothing"), "no node before it gives its input 'nothing'"),
    (one_node("Gather", np.ones(4), "x"), "indices must be a constant"),
    (one_node("Cast", "x", to=TensorProto.INT32), "makes int32 of values that depend"),
    (one_node("If", "x", then_branch=1, else_branch=1), "condition must be a constant"),
    (one_node("Expand", "x", [1 << 40, 1, 1, 1]), "from 1 to 16,777,216 elements"),
    (one_node("Tile", "x", [1 << 30] * 4), "from 1 to 16,777,216 elements"),
    (one_node("Pad", "x", [1 << 40] * 8), "from 1 to 16,777,216 elements"),
    (one_node("Resize", "x", "", [1e9] * 4), "from 1 to 16,777,216 elements"),
    (one_node("Range", 0, 1 << 50, 1), "from 1 to 16,777,216 elements"),
    (one_node("ConstantOfShape", [1 << 40]), "from 1 to 16,777,216 elements"),
    (one_node("ConstantOfShape", [-1]), "a size is negative"),
], ids=lambda each: each if isinstance(each, str) else each.graph.node[0].op_type)
def test_a_bad_node_is_named(model, cause):
    with pytest.raises(sf.SFCompileError, match=f"'culprit': .*{cause}") as caught:
        sf.from_onnx(model, X)
    assert caught.value.line == 1


def test_arithmetic_on_integers_is_not_taken_for_that_on_reals():
    b = Builder()
    model = b.model({"x": [4]}, b("Div", b("Concat", "x", "x", axis=0), 2), kind=TensorProto.INT64)
    with pytest.raises(sf.SFCompileError, match="an input of integers"):
        sf.from_onnx(model, [np.arange(4)])


def test_samples_on_which_a_detector_never_fires():
    with pytest.raises(sf.SFAccuracyError, match="room for 1, and peaks at 2e-09 on the samples"):
        sf.from_onnx(one_node("Sigmoid", "x"), X - X.max() - 20)


def test_the_limits_on_a_whole_model():
    b, x = Builder(), "x"
    for _ in range(10_001):
        x = b("Relu", x)
    with pytest.raises(sf.SFCompileError, match="limit of 10,000 nodes"):
        sf.from_onnx(b.model({"x": None}, x), X)

    b = Builder()
    x = b("Expand", "x", [1 << 19, 2, 4, 4])
    for _ in range(20):
        x = b("Relu", x)
    with pytest.raises(sf.SFCompileError, match="268,435,456 elements in all"):
        sf.from_onnx(b.model({"x": None}, x), X)

    model = one_node("Add", "x", "huge")
    model.graph.initializer.add(name="huge", dims=[1 << 40], data_type=TensorProto.FLOAT)
    with pytest.raises(sf.SFCompileError, match="'huge' .* over the limit"):
        sf.from_onnx(model, X)
    with pytest.raises(sf.SFCompileError, match="its opset is 99"):
        sf.from_onnx(one_node("Relu", "x", opset=99), X)


@pytest.mark.parametrize("samples, cause", [
    (IMAGES[:, 0], r"\(3, 16, 16\), and the model takes \(1, 3, 16, 16\).*samples\[:, None\]"),
    (IMAGES.transpose(0, 1, 3, 4, 2), r"'image' have the shape \(1, 16, 16, 3\)"),
    ([(IMAGES[0], IMAGES[0])], "each sample has 2 arrays, and the model takes 'image'"),
    ([{"picture": IMAGES[0]}], "has 'picture', and a call takes 'image'"),
    ([], "no samples"),
], ids=range(5))
def test_wrong_samples(samples, cause):
    with pytest.raises(sf.SFLaunchError, match=cause):
        sf.from_onnx(residual_network()[0], samples)


@pytest.mark.parametrize("state, cause", [
    ({"h": "h_out"}, "the model takes 'x', 'c'"),
    ({"h_out": "h"}, "the input 'h_out', and the model's inputs are 'x', 'h', 'c'"),
    ({"h": "y", "c": "c_out"}, r"'h' has the shape \(1, 2, 8\), and the output 'y' has"),
    (["h"], "state maps each input"),
])
def test_a_wrong_state(state, cause):
    with pytest.raises(sf.SFError, match=cause):
        sf.from_onnx(streaming_lstm()[0], np.ones((2, 3, 2, 4)), state=state)


@pytest.mark.parametrize("constants, cause", [
    (None, "the model takes 'x', 'sr'.*`constants` gives any"),
    ({"rate": 1}, "a constant for 'rate', and the model's inputs are 'x', 'sr'"),
    ({"sr": 0.5}, "'sr' is 0.5, and the model takes int64"),
    ({"sr": np.inf}, "'sr' is inf"),
    ({"sr": [1, 2]}, r"'sr' has the shape \(2,\), and the model takes \(1,\)"),
    (16000, "constants maps each input"),
])
def test_a_wrong_constant(constants, cause):
    with pytest.raises(sf.SFLaunchError, match=cause):
        sf.from_onnx(by_rate(), np.ones((2, 6)), constants=constants)


def test_a_name_stays_text():
    name = "<b>*/ #error\n" + "\N{SNOWMAN}" * 300
    model = helper.make_model(helper.make_graph(
        [helper.make_node("Abs", [name], [name + "!"], name=name[:20])], "graph",
        *([helper.make_tensor_value_info(each, TensorProto.FLOAT, None)]
          for each in (name, name + "!"))), opset_imports=[helper.make_opsetid("", 17)])
    network = sf.from_onnx(model, X)
    assert "<b>" not in network.report()._repr_html_() and "<b>*/ #error?" in repr(network.report())
    assert "#error" not in network.pipeline.compile(name="net", target="native").header


@pytest.mark.parametrize("words, cause", [
    ("--samples none.npy", "none.npy: No such file"),
    ("--samples net.onnx", "net.onnx: the file is cut short, or is no .npy"),
    ("--samples cut.npy", "cut.npy: the file is cut short"),
    ("--samples x.npy --samples x.npy", "the model takes 'image', and --samples gives"),
    ("--samples wrong.npy", "the samples of 'image' have the shape (1, 3, 16, 8)"),
    ("--samples x.npy --state h", "--state takes an input's name"),
    ("--samples x.npy --constant image=wide", "--constant takes a number, not 'wide'"),
    ("--samples x.npy -o net.onnx", "-o would overwrite net.onnx"),
])
def test_the_command_says_what_is_wrong(tmp_path, words, cause):
    (tmp_path / "net.onnx").write_bytes(WHOLE)
    np.save(tmp_path / "x.npy", IMAGES)
    np.save(tmp_path / "wrong.npy", IMAGES[..., :8])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:999])
    run = subprocess.run([CONVERT, "net.onnx", *words.split()], cwd=tmp_path, text=True,
                         capture_output=True)
    assert run.returncode == 1 and run.stderr.startswith(f"sfjit-convert: {cause}")
    assert (tmp_path / "net.onnx").read_bytes() == WHOLE

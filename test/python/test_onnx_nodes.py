"""ONNX's own tests of each op on floats: it reaches 60 dB, or is refused with its cause."""
import re
from pathlib import Path

import numpy as np
import pytest
import sfjit as sf
from designs import snr_db
from onnx import TensorProto, load, load_tensor, numpy_helper
from sfjit.converter.onnx_front.operators import OPERATORS

FOLDER = Path("/usr/share/libonnx-testdata/data/node")
GUIDE = (Path(__file__).resolve().parents[2] / "docs/onnx.md").read_text()
FLOATS = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16
# The tests pass everything as an input. A model has constants for all but these ops' first.
ONE_VARIABLE = {"Resize", "Upsample", "Pad", "LSTM", "GRU", "RNN", "Dropout"}
REFUSED = {
    "batchnorm_.*_training_mode|training_dropout.*": "training mode",
    "cast(like)?_.*STRING.*": "no plain number",
    "cast(like)?_FLOAT_to_BFLOAT16.*": "holds NaN",
    "castlike_BFLOAT16.*": "the model takes",  # than what its own data have
    "(ceil|floor|round|mod_mixed_sign_float|range_float_type_positive_delta).*":
        "must be a constant",
    "einsum_batch_diagonal": "one name for each axis",
    "maxpool_with_argmax.*": "only its first 1 output",
    "pow": "infinity",  # as the logarithm of 0
    "reshape_allowzero_reordered|split_zero_size_splits": "is empty",
    "slice_start_out_of_bounds": r"shape \(20, 0, 5\)",
    "resize_downsample_scales_.*_align_corners": "runtimes disagree",
    "(shape|size).*": "no output that depends on its inputs",
}


def applies(folder):
    graph = load(str(folder / "model.onnx")).graph
    return (all(node.op_type in OPERATORS for node in graph.node)
            and all(each.type.HasField("tensor_type") for each in [*graph.input, *graph.output])
            and any(each.type.tensor_type.elem_type in FLOATS for each in graph.input))


def cause_for(name):
    return next((cause for names, cause in REFUSED.items() if re.fullmatch(names, name)), None)


NAMES = [each.name.removeprefix("test_") for each in sorted(FOLDER.iterdir()) if applies(each)]


@pytest.mark.parametrize("name", NAMES)
def test_node(name):
    model, call = load(str(FOLDER / f"test_{name}/model.onnx")), []

    def tensor(file):
        return load_tensor(str(FOLDER / f"test_{name}/test_data_set_0/{file}.pb"))

    for at, declared in enumerate(model.graph.input):
        given = tensor(f"input_{at}")
        if given.data_type in FLOATS and not (at and model.graph.node[0].op_type in ONE_VARIABLE):
            call.append(numpy_helper.to_array(given))
        else:
            given.name = declared.name
            model.graph.initializer.append(given)

    if cause := cause_for(name):
        with pytest.raises(sf.SFError, match=cause):
            sf.from_onnx(model, [tuple(call)])
        return
    results = sf.from_onnx(model, [tuple(call)], snr_db=60)(*call)
    results = results if isinstance(results, tuple) else (results,)
    assert len(results) == len(model.graph.output)
    for at, result in enumerate(results):
        expected = numpy_helper.to_array(tensor(f"output_{at}")).astype(float)
        assert result.shape == expected.shape
        assert np.array_equal(result, expected) or snr_db(result, expected) >= 60


def test_the_guide_has_the_count_and_every_op():
    refused = sum(map(bool, map(cause_for, NAMES)))
    assert f"Of those {len(NAMES)}, {len(NAMES) - refused} reach 60 dB, and {refused} are" in GUIDE
    table = GUIDE.partition("## Ops")[2].partition("\n## ")[0]
    rows = "".join(line for line in table.splitlines() if line.startswith("|"))
    assert set(re.findall(r"`([A-Z]\w*)`", rows)) == {*OPERATORS, "If"}

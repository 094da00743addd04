#!/usr/bin/python3
"""Converts a network and a filter, and writes a header with inputs and the JIT's results."""
from pathlib import Path
from typing import Any

import numpy as np

import sfjit as sf

EXAMPLES = Path(__file__).resolve().parents[1]

# scipy.signal.ellip(2, 0.5, 40, [300, 3400], "bandpass", fs=48000, output="sos")
SOS = [[0.0522000882, 0.0751643389, 0.0522000882, 1, -1.3860552691, 0.5904284149],
       [1, -1.9999871411, 1, 1, -1.9638835339, 0.9650133354]]


def voice(x: Any) -> Any:
    return sf.signal.sosfilt(SOS, x)


def c_array(name: str, values: Any) -> str:
    return f"static const int16_t {name}[] = {{{', '.join(map(str, np.ravel(values)))}}};\n"


def save(name: str, design: sf.Converted, calls: Any) -> str:
    design.pipeline.save(f"{name}.sfp")
    design.reset()
    inputs = [design.inputs[0].quantize(call) for call in calls]
    outputs = [design.pipeline(each).codes for each in inputs]
    return (c_array(f"{name}_inputs", [each.codes for each in inputs])
            + c_array(f"{name}_expected", outputs))


def main() -> None:
    images = np.load(EXAMPLES / "digits/images.npy")[:, None]
    network = sf.from_onnx(EXAMPLES / "digits/digits.onnx", images[:200], snr_db=60)
    blocks = sf.read(EXAMPLES / "audio/tones.wav").values.reshape(-1, 480)
    band_pass = sf.convert(voice, blocks, snr_db=60, ranges={"x": (-1, 1)})
    Path("samples.h").write_text(save("digits", network, images) + save("voice", band_pass, blocks)
                                 + c_array("labels", np.load(EXAMPLES / "digits/labels.npy")))


if __name__ == "__main__":
    main()

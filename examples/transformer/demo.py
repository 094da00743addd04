#!/usr/bin/python3
"""Records a transformer block as a pipeline, and measures each layer. usage: demo.py [SEED]"""
import math
import sys
from pathlib import Path
from typing import NamedTuple

import sfjit as sf

import model
from model import HEADS, TOKENS, WIDTH, WORDS

layers = sf.Module.from_file(Path(__file__).with_name("layers.sfk"))
TILE, ROWS = 64, 16
# The activations stay below 8, and the stream that the layers add to below 16.
INNER, STREAM = 3, 4


class Tensor(NamedTuple):
    buffer: sf.Buffer  # the real values, divided by 2**exponent
    exponent: int


def upload(values: model.Floats, exponent: int | None = None) -> Tensor:
    """Without an exponent, it takes the least that holds the values."""
    if exponent is None:
        exponent = math.ceil(math.log2(abs(values).max() * 32768 / 32767))
    return Tensor(sf.upload(sf.fixed(values, 15 - exponent), codes=True), exponent)


def record(weights: model.Tensors) -> sf.Pipeline:
    def norm(name: str, x: Tensor) -> Tensor:
        gain, bias = upload(weights[f"{name}.gain"]), upload(weights[f"{name}.bias"], INNER)
        out = sf.alloc((TOKENS, WIDTH))
        with sf.label(name):
            layers.layer_norm[TOKENS // ROWS](x.buffer, gain.buffer, bias.buffer, out, WIDTH,
                                              x.exponent, gain.exponent, INNER, ROWS=ROWS)
        return Tensor(out, INNER)

    def linear(name: str, x: Tensor, out: Tensor | int, then: str = "store") -> Tensor:
        """`out` is the result's exponent, or a tensor to add to."""
        (inputs, outputs), w = model.LINEAR_LAYERS[name], upload(weights[f"{name}.w"])
        bias = sf.fixed(weights[f"{name}.bias"], 30 - x.exponent - w.exponent)
        out = Tensor(sf.alloc((TOKENS, outputs)), out) if isinstance(out, int) else out
        with sf.label(name):
            layers.linear[outputs // TILE, TOKENS // TILE](
                x.buffer, w.buffer, sf.upload(bias, dtype=sf.int32), out.buffer, inputs, outputs,
                x.exponent, w.exponent, out.exponent, then, TILE)
        return out

    def block(x: sf.Buffer) -> sf.Buffer:
        stream, heads = Tensor(sf.alloc(x.shape), STREAM), Tensor(sf.alloc(x.shape), INNER)
        layers.copy[TOKENS](x, stream.buffer, WIDTH)
        qkv = linear("qkv", norm("norm1", stream), INNER)
        layers.attention[HEADS](qkv.buffer, heads.buffer, TOKENS, WIDTH // HEADS, INNER)
        linear("mix", heads, stream, "add")
        linear("down", linear("up", norm("norm2", stream), INNER, "gelu"), stream, "add")
        logits, words = linear("logits", stream, STREAM), sf.alloc(TOKENS, sf.int32)
        layers.argmax[TOKENS // ROWS](logits.buffer, words, WORDS, ROWS)
        return words

    return sf.record(block, sf.alloc((TOKENS, WIDTH)))


if __name__ == "__main__":
    if len(sys.argv) > 2 or not all(word.isdigit() for word in sys.argv[1:]):
        sys.exit(__doc__)
    weights = model.make_weights(int(sys.argv[1]) if sys.argv[1:] else 0)
    pipeline, x = record(weights), upload(weights["x"], STREAM).buffer
    for step in pipeline.accuracy(x).steps[1:-1]:
        print(f"{step.label or step.kernel:<10} {step.buffers['out'].snr_db:.1f} dB")
    agreed = pipeline(x).values == model.forward(weights)["logits"].argmax(axis=1)
    print(f"{agreed.sum()} of {TOKENS} words agree with float64")

#!/usr/bin/python3
"""Runs a transformer block from Python, and compares each layer with float64.

usage: demo.py [SEED]
"""
import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sfjit as sf

import model
from model import HEADS, TOKENS, WIDTH, WORDS, Floats

layers = sf.Module.from_file(Path(__file__).with_name("layers.sfk"))
TILE, ROWS = 64, 16
LEAST_DB = 55
# The activations stay below 8, and the stream that the layers add to below 16.
INNER, STREAM = 3, 4


class Tensor(NamedTuple):
    """The buffer holds the real values divided by 2**exponent."""

    buffer: sf.Buffer
    exponent: int

    def download(self) -> Floats:
        return self.buffer.values * 2.0 ** self.exponent


def upload(values: Floats, exponent: int | None = None) -> Tensor:
    """Without an exponent, it takes the least that holds the values."""
    if exponent is None:
        exponent = math.ceil(math.log2(np.abs(values).max() * 32768 / 32767))
    with sf.errstate(under="ignore"):
        return Tensor(sf.upload(values / 2.0 ** exponent), exponent)


class Block:
    """Keeps each layer's result. A saturation is an error, by the default policy."""

    def __init__(self, weights: model.Tensors) -> None:
        self.weights = weights
        self.results: dict[str, Tensor] = {}

    def norm(self, name: str, x: Tensor) -> Tensor:
        gain = upload(self.weights[f"{name}.gain"])
        bias = upload(self.weights[f"{name}.bias"], INNER)
        out = self.results[name] = Tensor(sf.alloc((TOKENS, WIDTH)), INNER)
        layers.layer_norm[TOKENS // ROWS](x.buffer, gain.buffer, bias.buffer, out.buffer, WIDTH,
                                          X=x.exponent, GAIN=gain.exponent, OUT=INNER, ROWS=ROWS)
        return out

    def linear(self, name: str, x: Tensor, out: Tensor | int, then: str = "store") -> Tensor:
        """`out` is the result's exponent, or a tensor to add to."""
        inputs, outputs = model.LINEAR_LAYERS[name]
        w = upload(self.weights[f"{name}.w"])
        bias = np.round(self.weights[f"{name}.bias"] * 2.0 ** (30 - x.exponent - w.exponent))
        out = self.results[name] = (Tensor(sf.alloc((TOKENS, outputs)), out) if isinstance(out, int)
                                    else Tensor(out.buffer.copy(), out.exponent))
        layers.linear[outputs // TILE, TOKENS // TILE](
            x.buffer, w.buffer, sf.upload(bias.astype(int), dtype=sf.int32), out.buffer, inputs,
            outputs, X=x.exponent, W=w.exponent, OUT=out.exponent, THEN=then, TILE=TILE)
        return out

    def attention(self, qkv: Tensor) -> Tensor:
        out = self.results["attention"] = Tensor(sf.alloc((TOKENS, WIDTH)), qkv.exponent)
        layers.attention[HEADS](qkv.buffer, out.buffer, TOKENS, WIDTH // HEADS, qkv.exponent)
        return out

    def forward(self) -> sf.Buffer:
        """Gives the likeliest word for each token."""
        x = upload(self.weights["x"], STREAM)
        qkv = self.linear("qkv", self.norm("norm1", x), INNER)
        x = self.linear("mix", self.attention(qkv), x, "add")
        hidden = self.linear("up", self.norm("norm2", x), INNER, "gelu")
        logits = self.linear("logits", self.linear("down", hidden, x, "add"), STREAM)
        words = sf.alloc(TOKENS, sf.int32)
        layers.argmax[TOKENS // ROWS](logits.buffer, words, WORDS, ROWS)
        return words


def decibels(got: Floats, exact: Floats) -> float:
    return 10 * math.log10(np.sum(exact ** 2) / np.sum((got - exact) ** 2))


def main(seed: str = "0") -> bool:
    weights = model.make_weights(int(seed))
    exact, block = model.forward(weights), Block(weights)
    words = block.forward().values
    ratios = {name: decibels(block.results[name].download(), exact[name]) for name in exact}
    for name, ratio in ratios.items():
        print(f"{name:<10} {ratio:.1f} dB")
    print(f"{np.sum(words == exact['logits'].argmax(axis=1))} of {TOKENS} words agree")
    return min(ratios.values()) >= LEAST_DB


if __name__ == "__main__":
    if len(sys.argv) > 2 or not all(word.isdigit() for word in sys.argv[1:]):
        sys.exit(__doc__)
    sys.exit(0 if main(*sys.argv[1:]) else f"a layer is below {LEAST_DB} dB")

#!/usr/bin/python3
"""Runs a transformer block through `sfjit run`, and compares each layer with float64.

usage: demo.py PATH/TO/sfjit [SEED]
"""
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import model
from model import HEADS, TOKENS, WIDTH, WORDS, Floats

LAYERS = Path(__file__).with_name("layers.sfk")
LEAST_DB = 55
# The activations stay below 8, and the stream that the layers add to below 16.
INNER, STREAM = 3, 4


class Block:
    """Tensors are files of a folder, and each has an exponent."""

    def __init__(self, sfjit: str, folder: Path, weights: model.Tensors) -> None:
        self.sfjit, self.folder, self.weights = sfjit, folder, weights
        self.exponents: dict[str, int] = {}

    def path(self, name: str) -> str:
        return str(self.folder / f"{name}.npy")

    def upload(self, name: str, exponent: int | None = None) -> str:
        """Without an exponent, it takes the least that holds the tensor."""
        tensor = self.weights[name]
        if exponent is None:
            exponent = math.ceil(math.log2(np.abs(tensor).max() * 32768 / 32767))
        self.exponents[name] = exponent
        np.save(self.path(name), np.round(tensor * 2.0 ** (15 - exponent)).astype(np.int64))
        return self.path(name)

    def download(self, name: str) -> Floats:
        codes: Floats = np.load(self.path(name)).astype(np.float64)
        return codes * 2.0 ** (self.exponents[name] - 15)

    def launch(self, kernel: str, grid: str, result: str, **arguments: object) -> None:
        """A saturation is an error, by the default policy."""
        words = [f"{name}={value}" for name, value in arguments.items()]
        subprocess.run([self.sfjit, "run", LAYERS, "--kernel", kernel, "--grid", grid, *words,
                        "--save", f"out={self.path(result)}"],
                       check=True, stdout=subprocess.DEVNULL)

    def norm(self, name: str, x: str) -> None:
        gain = self.upload(f"{name}.gain")
        self.exponents[name] = INNER
        self.launch("layer_norm", f"{TOKENS} // ROWS", name, x=self.path(x), gain=gain,
                    bias=self.upload(f"{name}.bias", INNER), out=f"zeros:{TOKENS}x{WIDTH}",
                    WIDTH=WIDTH, X=self.exponents[x], GAIN=self.exponents[f"{name}.gain"],
                    OUT=INNER)

    def linear(self, name: str, x: str, exponent: int, then: str = "store", to: str = "") -> None:
        inputs, outputs = model.LINEAR_LAYERS[name]
        w = self.upload(f"{name}.w")
        of_x, of_w = self.exponents[x], self.exponents[f"{name}.w"]
        self.exponents[name] = exponent
        self.launch("linear", f"outputs // TILE, {TOKENS} // TILE", name, x=self.path(x), w=w,
                    bias="int32:" + self.upload(f"{name}.bias", of_x + of_w - 15),
                    out=self.path(to) if to else f"zeros:{TOKENS}x{outputs}", inputs=inputs,
                    outputs=outputs, X=of_x, W=of_w, OUT=exponent, THEN=then)

    def forward(self) -> None:
        self.upload("x", STREAM)
        self.norm("norm1", "x")
        self.linear("qkv", "norm1", INNER)
        self.exponents["attention"] = INNER
        self.launch("attention", str(HEADS), "attention", qkv=self.path("qkv"),
                    out=f"zeros:{TOKENS}x{WIDTH}", TOKENS=TOKENS, HEAD=WIDTH // HEADS, QKV=INNER)
        self.linear("mix", "attention", STREAM, "add", to="x")
        self.norm("norm2", "mix")
        self.linear("up", "norm2", INNER, "gelu")
        self.linear("down", "up", STREAM, "add", to="mix")
        self.linear("logits", "down", STREAM)
        self.launch("argmax", f"{TOKENS} // ROWS", "words", x=self.path("logits"),
                    out=f"int32:zeros:{TOKENS}", WIDTH=WORDS)


def decibels(got: Floats, exact: Floats) -> float:
    return 10 * math.log10(np.sum(exact ** 2) / np.sum((got - exact) ** 2))


def main(sfjit: str, seed: str = "0") -> bool:
    weights = model.make_weights(int(seed))
    exact = model.forward(weights)
    with tempfile.TemporaryDirectory() as folder:
        block = Block(sfjit, Path(folder), weights)
        block.forward()
        ratios = {name: decibels(block.download(name), exact[name]) for name in exact}
        words = np.load(block.path("words"))
    for name, ratio in ratios.items():
        print(f"{name:<10} {ratio:.1f} dB")
    print(f"{np.sum(words == exact['logits'].argmax(axis=1))} of {TOKENS} words agree")
    return min(ratios.values()) >= LEAST_DB


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(0 if main(*sys.argv[1:]) else f"a layer is below {LEAST_DB} dB")

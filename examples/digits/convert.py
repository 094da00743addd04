#!/usr/bin/python3
"""Converts the float network to fixed point, and classifies the digits with that."""
from pathlib import Path

import numpy as np

import sfjit as sf

HERE = Path(__file__).resolve().parent
SAMPLES = 200


def main() -> None:
    images, labels = np.load(HERE / "images.npy")[:, None], np.load(HERE / "labels.npy")
    network = sf.from_onnx(HERE / "digits.onnx", images[:SAMPLES], snr_db=60)
    print(f"\nConverted from floats on {SAMPLES} digits, and measured on the others:")
    print(network.report(images[SAMPLES:]))
    digits = [network(image).argmax() for image in images]
    print(f"\n{(digits == labels).sum()} of {len(labels)} right")


if __name__ == "__main__":
    main()

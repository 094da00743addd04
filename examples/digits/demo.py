#!/usr/bin/python3
"""Classifies the digits through `sfjit run`, shows a few, and computes the accuracy.

usage: demo.py PATH/TO/sfjit
"""
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import numpy.typing as npt

HERE = Path(__file__).resolve().parent
SHADES = " .:*#@"
SHOWN = 6


def classify(sfjit: str, count: int, folder: str) -> npt.NDArray[np.int16]:
    inputs = [f"{name}={HERE}/{name}.npy" for name in ("images", "w1", "b1", "w2", "b2")]
    command = [sfjit, "run", f"{HERE}/classify.sfk", "--grid", "cdiv(n, ROWS)", f"n={count}",
               *inputs, f"out=zeros:{count}", "--save", f"out={folder}/digits.npy", "--json"]
    # The PATH is empty, since sfjit needs no compiler or any other program.
    environment = {"PATH": "", "SFJIT_CACHE_DIR": f"{folder}/cache"}
    for run in ("first", "second"):
        report = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE).stdout)
        if report["error"]:
            sys.exit(report["error"]["message"])
        times = report["time_ns"]
        print(f'{run:>6} run: "cache": "{report["cache"]}", ready in {times["compile"] / 1e6:.1f} '
              f'ms, {count} digits in {times["launch"] / 1e3:.0f} us')
    return np.array(np.load(f"{folder}/digits.npy"), np.int16)


def main(sfjit: str) -> None:
    labels = np.load(HERE / "labels.npy")
    with tempfile.TemporaryDirectory() as folder:
        digits = classify(str(Path(sfjit).resolve()), len(labels), folder)

    images = np.load(HERE / "images.npy").reshape(-1, 8, 8)
    levels = (images[:SHOWN] / images.max() * (len(SHADES) - 1)).round().astype(int)
    print()
    for row in range(8):
        print("    ".join("".join(SHADES[level] for level in image[row]) for image in levels))
    print("    ".join(f"{f'reads {digit}':^8}" for digit in digits[:SHOWN]))
    print(f"\n{(digits == labels).sum()} of {len(labels)} right")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])

"""Launches kernels through `sfjit run`, on NumPy arrays."""
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SFJIT_BUILD", ROOT / "build"))


class Ints:
    """An array for a buffer of ints. A bare array holds codes."""

    def __init__(self, array):
        self.array = array


def launch(file, kernel, grid, backend="jit", **arguments):
    """Gives what the buffer `out` then holds, and the number of saturations."""
    with tempfile.TemporaryDirectory() as folder:
        words = []
        for name, value in arguments.items():
            array = value.array if isinstance(value, Ints) else value
            if isinstance(array, np.ndarray):
                np.save(f"{folder}/{name}.npy", array)
                value = f"{array.dtype}:" * isinstance(value, Ints) + f"{folder}/{name}.npy"
            words.append(f"{name}={value}")
        done = subprocess.run(
            [BUILD / "bin/sfjit", "run", ROOT / file, "--kernel", kernel, "--grid", str(grid),
             "--backend", backend, "--errors", "over=ignore", "--json", *words,
             "--save", f"out={folder}/result.npy"], stdout=subprocess.PIPE, text=True)
        assert done.returncode == 0, done.stdout
        return np.load(f"{folder}/result.npy"), json.loads(done.stdout)["status"]["saturated"]

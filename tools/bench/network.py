#!/usr/bin/env python3
"""Converts a network on the first half of some calls, and races ONNX Runtime's float32 on the rest.

usage: network.py MODEL.onnx CALLS.npy [INPUT=OUTPUT]..., with a pair for each state
"""
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np
import onnxruntime  # type: ignore
import sfjit as sf
from racing import Function, race, snr_db

SNR_DB = 50
LOADING = """
import sys, time, numpy, sfjit
start = time.perf_counter()
pipeline = sfjit.Pipeline.load(sys.argv[1])
pipeline(numpy.zeros(pipeline.inputs[0].shape, numpy.float32))
print(time.perf_counter() - start)
"""


def rival_of(model: str, state: dict[str, str]) -> Function:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options)
    first, = (each.name for each in session.get_inputs() if each.name not in state)
    names = [each.name for each in session.get_outputs()]
    kept = {each.name: np.zeros(each.shape, np.float32) for each in session.get_inputs()
            if each.name in state}

    def call(x: Any) -> Any:
        outputs = dict(zip(names, session.run(None, {first: x, **kept})))
        kept.update({name: outputs.pop(source) for name, source in state.items()})
        return tuple(outputs.values())
    return call


def worst_snr_db(network: Function, rival: Function, calls: Any) -> float:
    got = [each if isinstance(each, tuple) else (each,) for each in map(network, calls)]
    return min(snr_db(np.array(ours), np.array(theirs, float))
               for ours, theirs in zip(zip(*got), zip(*map(rival, calls))))


def loading_seconds(network: sf.Converted) -> float:
    """In a new process, up to the first result."""
    with tempfile.TemporaryDirectory() as folder:
        network.pipeline.save(path := os.path.join(folder, "network.sfp"))
        return min(float(subprocess.check_output([sys.executable, "-c", LOADING, path]))
                   for _ in range(3))


def main(model: str, calls: str, *pairs: str) -> None:
    state = dict(pair.split("=") for pair in pairs)
    seen, unseen = np.array_split(np.load(calls), 2)
    start = time.perf_counter()
    network = sf.from_onnx(model, seen, SNR_DB, state=state)
    seconds, rival = time.perf_counter() - start, rival_of(model, state)
    snr = worst_snr_db(network, rival, unseen)
    with sf.backend(threads=1):
        one, theirs = race([network, rival], list(unseen[:10]))
    with sf.backend(threads=2):
        two, = race([network], list(unseen[:10]))
    print(f"{snr:.1f} dB on new data, {seconds:.1f} s to convert, {one * 1e6:.0f} us, "
          f"{theirs / one:.2f}x ONNX Runtime, {one / two:.2f}x on two threads, "
          f"{loading_seconds(network) * 1e3:.0f} ms to load")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])

#!/usr/bin/env python3
"""Converts a network on the first half of some calls, and runs a few of the rest as firmware.

usage: network.py MODEL.onnx CALLS.npy RAM, where the whole firmware has RAM bytes
"""
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

import numpy as np
import sfjit as sf

BOARD = Path(__file__).resolve().parents[3] / "examples/firmware/board"
CORES: list[Literal["cortex-m4", "cortex-m55"]] = ["cortex-m4", "cortex-m55"]
SNR_DB, CALLS, STACK_OF_MAIN = 50, 4, 2048

MAIN = """
#include <stdio.h>
#include "board.h"
#include "network.h"

static network_state state;
static char scratch[network_SCRATCH_BYTES];
static _Alignas(8) char input[INPUT_BYTES], output[OUTPUT_BYTES];

int main(void) {
  FILE *const inputs = fopen("inputs", "rb"), *const outputs = fopen("outputs", "wb");
  uint32_t instructions = 0;
  while (fread(input, sizeof input, 1, inputs)) {
    board_start_counting();
    if (network(&state, (void*)input, (void*)output, scratch, sizeof scratch, NULL)) return 1;
    instructions = board_stop_counting();
    fwrite(output, sizeof output, 1, outputs);
  }
  printf("  %lu instructions in a call\\n", instructions);
  return 0;
}
"""


def main(model: str, path: str, ram: str) -> None:
    calls = np.load(path)[:, None]
    seen, unseen = np.array_split(calls, 2)
    pipeline = sf.from_onnx(model, seen, snr_db=SNR_DB).pipeline
    inputs = [pipeline.inputs[0].quantize(call) for call in unseen[:CALLS]]
    expected = [pipeline(each).codes for each in inputs]
    for core in CORES:
        library = pipeline.compile(name="network", target=core, ram=int(ram))
        print(f"{core}: {library.footprint}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            library.save(folder)
            Path(folder, "main.c").write_text(MAIN)
            Path(folder, "inputs").write_bytes(b"".join(each.codes.tobytes() for each in inputs))
            stack = library.footprint.stack + STACK_OF_MAIN
            subprocess.run([BOARD / "link", core, f"-DINPUT_BYTES={inputs[0].codes.nbytes}",
                            f"-DOUTPUT_BYTES={expected[0].nbytes}", "main.c", "libnetwork.a",
                            f"-Wl,--defsym=ram_bytes={ram},--defsym=stack_bytes={stack}",
                            "-o", "firmware"], cwd=folder, check=True)
            subprocess.run([BOARD / "run", core, "firmware"], cwd=folder, check=True)
            if Path(folder, "outputs").read_bytes() != np.array(expected).tobytes():
                sys.exit("  its bits are not the JIT's")
        print(f"  the JIT's bits, in firmware that has {ram} bytes of RAM")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])

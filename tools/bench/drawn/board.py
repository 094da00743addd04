"""Counts the instructions of kernels and of plain loops, as firmware under qemu."""
import functools
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from runners import Data, write_loops

BOARD = Path(__file__).resolve().parents[3] / "examples/firmware/board"
CORES = ["cortex-m4", "cortex-m55"]

MAIN = """
#include <stdio.h>
#include <string.h>
#include "board.h"
{declarations}
static _Alignas(8) int16_t x[{x}], y[{y}], out[{out}];
static char scratch[1 << 20];
static sfjit_aot_result result;
static int64_t events;

static void show(uint32_t instructions) {{
  uint32_t hash = events + result.counters.saturated;
  for (int at = 0; at < {out}; ++at) hash = hash * 1000003 + out[at];
  printf("%lu %lu\\n", instructions, hash);
  memset(out, 0, sizeof out);
  events = result.counters.saturated = 0;
}}

int main(void) {{
  FILE* const data = fopen("data", "rb");
  if (!fread(x, sizeof x, 1, data) || !fread(y, sizeof y, 1, data)) return 1;
{calls}
}}
"""


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, input="", text=True, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} has failed in {folder}: {done.stdout}{done.stderr}")
    return done.stdout + done.stderr


@functools.cache
def library_headers() -> list[str]:
    """Clang has none of its own for Cortex-M."""
    listed = output_of("arm-none-eabi-g++", "-xc++", "-fsyntax-only", "-v", "-")
    folders = re.findall(r"^ (/\S+)$", listed, re.MULTILINE)
    return [f"-isystem{folder}" for folder in folders if "/arm-none-eabi/include" in folder]


def count(sfjit: Path, core: str, kernels: Sequence[tuple[Path, Sequence[int]]],
          loops: Sequence[str], data: Data, folder: Path) -> list[tuple[int, int]]:
    """For each kernel and then each loop: its instructions, and a hash of its results."""
    folder.mkdir(exist_ok=True)
    (folder / "data").write_bytes(data.x.tobytes() + data.y.tobytes())
    sizes = {"x": data.x.size, "y": data.y.size, "out": data.out.size}
    buffers = "".join(f"{name}, {size}, " for name, size in sizes.items())
    declarations, calls = [], []
    for at, (source, grid) in enumerate(kernels):
        output_of(sfjit, "compile", source, *(f"{name}=zeros:1" for name in sizes), "n=1",
                  "--target", core, "--name", f"kernel{at}", "-o", folder)
        axes = ", ".join(map(str, [*grid, 1, 1][:3]))
        declarations.append(f'#include "kernel{at}.h"')
        calls.append(f"kernel{at}({axes}, {buffers}{data.n}, scratch, sizeof scratch, &result)")
    for at in range(len(loops)):
        declarations.append(f"void loop{at}(int16_t*, int16_t*, int16_t*, int, int64_t*);")
        calls.append(f"loop{at}(x, y, out, {data.n}, &events)")
    counted = [f"  board_start_counting(), {call}, show(board_stop_counting());" for call in calls]
    (folder / "main.c").write_text(
        MAIN.format(declarations="\n".join(declarations), calls="\n".join(counted), **sizes))

    write_loops(folder / "loops.cpp", loops)
    output_of("clang++-22", "--target=arm-none-eabi", f"-mcpu={core}", "-mfloat-abi=softfp", "-O3",
              "-std=c++17", "-fno-exceptions", "-fshort-enums", f"-I{Path(__file__).parent}",
              "-nostdlibinc", *library_headers(), "-c", "loops.cpp", folder=folder)
    output_of(BOARD / "link", core, "main.c", "loops.o", "-o", "firmware",
              *(f"libkernel{at}.a" for at in range(len(kernels))), folder=folder)
    lines = re.findall(r"^(\d+) (\d+)$", output_of(BOARD / "run", core, "firmware", folder=folder),
                       re.MULTILINE)
    return [(int(instructions), int(hashed)) for instructions, hashed in lines]

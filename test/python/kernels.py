"""Kernels and helpers that several tests use."""
import subprocess
import sys
import textwrap
from pathlib import Path

import sfjit as sf


@sf.jit
def axpy(a, x, y, n, BLOCK: sf.constexpr = 64):
    i = sf.program_id(0) * BLOCK + sf.arange(0, BLOCK)
    with sf.predicate(i < n):
        y[i] = sf.fma(a, x[i], y[i])


@sf.jit
def spin(x, trips):
    x[0] = sf.fori_loop(0, trips, lambda _, v: v * x[1] + x[2], x[0])


def stored(value_in_kernel, dtype=None):
    """The code or the int that the function gives, from inside a kernel."""
    @sf.jit
    def store(out):
        out[0] = value_in_kernel()

    out = sf.alloc(1, dtype)
    with sf.backend("interp"):
        store[1](out)
    return out.codes.item()


def output_of(folder, text):
    """Runs a program in a Python of its own, where it must end well and say nothing wrong."""
    path = folder / "program.py"
    path.write_text(f"import sys\nsys.path.append({str(Path(__file__).parent)!r})\n"
                    + textwrap.dedent(text))
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout

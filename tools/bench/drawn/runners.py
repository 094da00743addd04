"""Runs kernels through libsfjit's C API, and plain loops through Clang, and times them in turns."""
import ctypes as c
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

Codes = npt.NDArray[np.int16]
Runner = Callable[[], int]  # it gives the count of saturations


class Argument(c.Structure):
    _fields_ = [("name", c.c_char_p), ("kind", c.c_int), ("buffer", c.c_void_p),
                ("integer", c.c_int64), ("value", c.c_double)]


class Options(c.Structure):
    _fields_ = [("grid", c.c_int64 * 3), ("block", c.c_int64 * 3), ("backend", c.c_int),
                ("threads", c.c_int), ("stop", c.c_void_p)]


class Policy(c.Structure):
    _fields_ = [(kind, c.c_int) for kind in ("invalid", "divide", "over", "under")]


BUFFER, INTEGER, IGNORE, SATURATED = 0, 1, 2, 6  # as sfjit.h numbers them


@dataclass
class Data:
    x: Codes
    y: Codes
    out: Codes
    n: int


def noise(count: int, largest: int) -> Codes:
    """It starts on a cache line's edge, for the JIT and the loops alike."""
    room = np.empty(count + 32, np.int16)
    codes: Codes = room[-room.ctypes.data % 64 // 2:][:count]
    codes[:] = np.random.default_rng(count + largest).integers(-largest, largest + 1, count)
    return codes


def kernel_runner(library: c.CDLL, source: Path, grid: Sequence[int], data: Data) -> Runner:
    def check(status: int) -> None:
        if status:
            library.sfjit_error_message.restype = c.c_char_p
            sys.exit(f"{source}: {library.sfjit_error_message().decode()}")

    def wrap(name: bytes, codes: Codes) -> Argument:
        buffer = c.c_void_p()
        start, size = c.c_void_p(codes.ctypes.data), c.c_size_t(codes.size)
        check(library.sfjit_buffer_wrap(start, size, c.byref(buffer)))
        return Argument(name, BUFFER, buffer)

    kernel, result = c.c_void_p(), (c.c_uint64 * 16)()
    check(library.sfjit_set_policy(Policy(*[IGNORE] * 4)))
    check(library.sfjit_kernel_from_file(bytes(source), b"drawn", c.byref(kernel)))
    given = (Argument * 4)(wrap(b"x", data.x), wrap(b"y", data.y), wrap(b"out", data.out),
                           Argument(b"n", INTEGER, None, data.n))
    words = kernel, c.byref(Options(tuple(grid), (), 0, 1)), given, c.c_size_t(len(given)), result

    def launch() -> int:
        check(library.sfjit_launch(*words))
        return int(result[SATURATED])
    return launch


def write_loops(source: Path, loops: Sequence[str]) -> None:
    peers = "".join(f"PEER(loop{at}) {{ {loop} }}\n" for at, loop in enumerate(loops))
    source.write_text(f'#include "peers.hpp"\n{peers}')


def loop_runners(source: Path, loops: Sequence[str], data: Data) -> list[Runner]:
    """SFJIT_CPU sets their target, as it does the JIT's."""
    write_loops(source, loops)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["clang++-22", "-O3", f"-march={os.environ.get('SFJIT_CPU', 'native')}",
                        "-std=c++17", "-shared", "-fPIC", f"-I{Path(__file__).parent}", source,
                        "-o", f"{folder}/loops.so"], check=True)
        built = c.CDLL(f"{folder}/loops.so")
    pointers = [c.c_void_p(codes.ctypes.data) for codes in (data.x, data.y, data.out)]

    def runner(name: str) -> Runner:
        loop = built[name]

        def call() -> int:
            events = (c.c_int64 * 1)()
            loop(*pointers, data.n, events)
            return int(events[0])
        return call
    return [runner(f"loop{at}") for at in range(len(loops))]


def result_of(runner: Runner, data: Data) -> tuple[int, bytes]:
    data.out[:] = 0
    return runner(), data.out.tobytes()


def race(runners: Sequence[Runner], rounds: int = 10) -> list[float]:
    """Each one's best time. They take turns, and each runs twice, so that once it is warm."""
    best = [float("inf")] * len(runners)
    for _ in range(rounds):
        for at, runner in enumerate(runners):
            for _ in range(2):
                start = time.perf_counter_ns()
                runner()
                best[at] = min(best[at], time.perf_counter_ns() - start)
    return best

#!/usr/bin/python3
"""Counts the AArch64 instructions that four kernels and their plain peers run, under qemu.

usage: count.py FOLDER_OF_THEIR_LIBRARIES
"""
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parents[1]


class Workload(NamedTuple):
    name: str
    n: int
    elements: int  # outputs, times the products of each


WORKLOADS = [Workload("axpy", 16384, 16384), Workload("fir", 8192, 8192 * 32),
             Workload("fir_wide", 8192, 8192 * 32), Workload("matmul", 128, 128**3)]


def build(libraries: Path, folder: Path) -> None:
    subprocess.run(["clang++-22", "--target=aarch64-linux-gnu", "-std=c++20", "-O3", "-static",
                    f"-I{BENCH.parents[1]}", f"-I{libraries}", BENCH / "arm/driver.cpp",
                    BENCH / "peers_plain.cpp", BENCH / "peers_applications.cpp",
                    *libraries.glob("*.a"), "-o", folder / "driver"], check=True)


def trace(folder: Path, workload: Workload, runner: str) -> tuple[Counter[bytes], bytes]:
    """How often each address ran, and the digest of the results."""
    command = ["qemu-aarch64", "-singlestep", "-d", "exec,nochain", str(folder / "driver"),
               workload.name, runner, str(workload.n)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as qemu:
        assert qemu.stdout and qemu.stderr
        return Counter(line.split(b"/")[1] for line in qemu.stderr), qemu.stdout.read()


def in_inner_loops(runs: Counter[bytes]) -> int:
    """Those that ran at least a quarter as often as the loop that accounts for the most."""
    trips = max(Counter(runs.values()).items(), key=lambda group: group[0] * group[1])[0]
    return sum(count for count in runs.values() if 4 * count >= trips)


def main(libraries: Path) -> None:
    print("| | inner loops | the peer's | the whole call | the peer's |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build(libraries, folder)
        for workload in WORKLOADS:
            (frame, _), (ours, digest), (peers, expected) = (
                trace(folder, workload, runner) for runner in ("neither", "library", "peer"))
            if digest != expected:
                sys.exit(f"{workload.name} differs between its library and its peer")
            both = ours - frame, peers - frame
            counts = [*map(in_inner_loops, both), *map(Counter.total, both)]
            print(f"| `{workload.name}` |",
                  *(f"{count / workload.elements:.2f} |" for count in counts))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

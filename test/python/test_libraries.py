"""Ahead-of-time libraries for every target, linked into C programs. AArch64 runs under qemu."""
import os
import platform
import re
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import sfjit as sf
from kernels import axpy

ROOT = Path(__file__).resolve().parents[2]
LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
NEEDS = dict(zip(LEVELS, ["sse2", "sse4_2", "avx2", "avx512bw"]))
BASELINE = "x86-64" if platform.machine() == "x86_64" else "aarch64"
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror"]
COUNTERS = ("programs lane_ops macs loads stores barriers saturated underflow div0 invalid "
            "cycles").split()


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def link(target, folder, *inputs):
    """Gives the command that runs the program, which has nothing but the C library."""
    if target != "aarch64" and NEEDS[target] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this host cannot run {target}")
    emulated = target == "aarch64" != BASELINE
    output("aarch64-linux-gnu-gcc" if emulated else "cc", "-std=c99", *STRICT, "-s", "-I.", *inputs,
           "-nodefaultlibs", "-lc", "-Wl,--fatal-warnings", "-o", "program", cwd=folder)
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"] * emulated + [folder / "program"]


def figures(result):
    return [getattr(result.counters, name) for name in COUNTERS]


def axpy_library(name="axpy", target=BASELINE):
    return axpy[1].trace(0.5, sf.alloc(1), sf.alloc(1), 1).compile(name=name, target=target)


@pytest.mark.parametrize("target", [*LEVELS, "aarch64"])
def test_the_digits_are_read_as_by_the_jit(target, tmp_path):
    folder = ROOT / "examples/digits"
    inputs = [sf.read(folder / f"{name}.npy") for name in ("images", "w1", "b1", "w2", "b2")]
    arguments = *inputs, sf.alloc(797), 797
    launcher = sf.Module.from_file(folder / "classify.sfk").classify[25]
    launcher.trace(*arguments).compile(name="classify", target=target).save(tmp_path)
    command = link(target, tmp_path, folder / "digits.c", "libclassify.a")
    lines = output(*command, folder).splitlines()
    assert lines[0] == "753 of 797 right"
    assert [int(line.split()[1]) for line in lines[1:]] == figures(launcher(*arguments))
    assert (tmp_path / "program").stat().st_size < 500_000


@pytest.mark.parametrize("target", [*LEVELS, "aarch64"])
def test_the_audio_chain_gives_the_bytes_of_its_file(target, tmp_path):
    folder = ROOT / "examples/audio"
    output(Path(os.environ["SFJIT_BUILD"]) / "bin/sfjit-repl", folder / "record.sfk", cwd=tmp_path)
    chain = sf.Pipeline.load(tmp_path / "chain.sfp")
    chain.compile(name="chain", target=target).save(tmp_path)
    output("c++", "-x", "c++", "-fsyntax-only", *STRICT, tmp_path / "chain.h")
    command = link(target, tmp_path, "-DAHEAD_OF_TIME", folder / "stream.c", "libchain.a")
    blocks = sf.random((9, 256))
    (tmp_path / "in.raw").write_bytes(blocks.codes.tobytes())
    with open(tmp_path / "in.raw") as sound, sf.errstate(all="ignore"):
        calls = [chain.run(block) for block in blocks]
        saturated = sum(call.counters.saturated for call in calls)
        assert output(*command, stdin=sound, cwd=tmp_path) == f"9 blocks, {saturated} saturated\n"
    for name in "sound", "spectrum":
        expected = b"".join(call.outputs[name].codes.tobytes() for call in calls)
        assert (tmp_path / f"{name}.raw").read_bytes() == expected


PROGRAM = """
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
enum { SIZE = 1 << 15 };
static int16_t noise[3][SIZE], memory[3][SIZE];
static char scratch[1 << 22];
static sfjit_aot_result result;

/* Prints the counters and the Adler-32 of the memory, and restores that. */
static void report(sfjit_aot_status status) {
  uint64_t counters[11];
  uint32_t low = 1, high = 0;
  memcpy(counters, &result.counters, sizeof counters);
  for (size_t at = 0; at < sizeof memory; ++at) {
    low = (low + ((uint8_t*)memory)[at]) % 65521;
    high = (high + low) % 65521;
  }
  for (int at = 0; at < 11; ++at) printf("%" PRIu64 " ", counters[at]);
  printf("%d %d %" PRIu32 "\\n", status, result.fault.line, high << 16 | low);
  memcpy(memory, noise, sizeof memory);
}

int main(void) {
  if (fread(noise, sizeof noise, 1, stdin) != 1) return 1;
  memcpy(memory, noise, sizeof memory);
  CALLS
  return 0;
}
"""


def test_on_aarch64_each_sample_of_the_passes_agrees_with_the_interpreter(tmp_path):
    noise = np.random.default_rng(0).integers(-32768, 32768, (3, 1 << 15), np.int16)
    noise[:, ::3] >>= 9
    kernels = [module.kernel(name)
               for module in map(sf.Module.from_file, sorted(ROOT.glob("test/passes/*.sfk")))
               for name in module.kernel_names()]
    calls, expected = [], []
    for number, kernel in enumerate(kernels):
        memory, arguments, words = noise.copy(), [], ""
        for name in kernel.parameters:
            row = {"x": 0, "y": 1, "out": 2}.get(name)
            arguments.append(sf.wrap(memory[row]) if row is not None else
                             0.75 if name == "a" else 100)
            words += (f"memory[{row}], SIZE, " if row is not None else
                      "24576, " if name == "a" else "100, ")
        kernel[2].trace(*arguments).compile(name=f"k{number}", target="aarch64").save(tmp_path)
        calls.append(f"report(k{number}(2, 1, 1, {words}scratch, sizeof scratch, &result));")
        try:
            with sf.backend("interp"), sf.errstate(all="ignore"):
                outcome = [*figures(kernel[2](*arguments)), 0, 0]
        except sf.SFDeviceError as error:
            outcome = [0] * len(COUNTERS) + [3, error.fault.line]
        expected.append([*outcome, zlib.adler32(memory)])

    (tmp_path / "main.c").write_text("".join(f'#include "k{n}.h"\n' for n in range(len(kernels)))
                                     + PROGRAM.replace("CALLS", "\n".join(calls)))
    command = link("aarch64", tmp_path, "main.c", *tmp_path.glob("*.a"))
    printed = subprocess.run(command, input=noise.tobytes(), stdout=subprocess.PIPE, check=True)
    assert len(kernels) > 80
    for kernel, line, outcome in zip(kernels, printed.stdout.splitlines(), expected, strict=True):
        assert list(map(int, line.split())) == outcome, kernel


@pytest.mark.parametrize("target", [*LEVELS, "aarch64"])
def test_a_library_has_no_state_and_no_name_that_could_clash(target, tmp_path):
    @sf.jit
    def waves(x):
        x[0] = sf.table([0.5, 0.25])[sf.to_code(x[0])] + sf.table([0.125])[0]

    waves[1].trace(sf.alloc(1)).compile(name="waves", target=target).save(tmp_path)
    symbols = re.findall(r"^.{16} (.) (.*)", output("llvm-nm-22", tmp_path / "libwaves.a"), re.M)
    assert {kind for kind, _ in symbols} <= set("TtWrUw")
    prefix = next(name for _, name in symbols if name.endswith("_sf_launch"))[6:-10]
    assert re.fullmatch(r"[a-z0-9]+_[0-9a-f]{8}", prefix)
    assert {name for kind, name in symbols if kind in "TWUw" and prefix not in name} <= {
        "waves", "memcpy", "memmove", "memset", "__x86_get_cpu_feature_leaf"}


def test_the_helpers_of_aarch64_are_packed_neon(tmp_path):
    axpy_library(target="aarch64").save(tmp_path)
    members = output("llvm-objdump-22", "-d", tmp_path / "libaxpy.a").split("file format")
    code = {before.rpartition("(")[2].partition(".o)")[0].split("_", 3)[-1]: text
            for before, text in zip(members, members[1:])}
    for helper, instructions in {"dot": ["sqdmulh", "sqadd", "mla"], "row_dot": ["sqdmulh"],
                                 "sum": ["sqadd"], "copy": ["zip1"]}.items():
        for instruction in instructions:
            assert re.search(rf"\t{instruction}\tv\d+\.\w+, v\d+\.8h", code[helper]), helper


def test_kernels_link_together_in_c_and_cpp_and_share_their_helpers(tmp_path):
    for name in ("one", "two"):
        axpy_library(name).save(tmp_path)
    (tmp_path / "main.c").write_text("""
        #include "one.h"
        #include "two.h"
        #include "one.h"
        #include <sfjit/sfjit.h>
        #include <string.h>
        int main(void) {
          static int16_t scratch[one_SCRATCH_BYTES];
          const int16_t x[] = {1000};
          int16_t y[] = {1};
          sfjit_aot_result small, within;
          one(1, 1, 1, 16384, x, 1, y, 1, 1, scratch, one_SCRATCH_BYTES - 1, &small);
          one(1, 1, 1, 16384, x, 1, scratch + 9, 1, 1, scratch, sizeof scratch, &within);
          return one(1, 1, 1, 16384, x, 1, y, 1, 1, scratch, sizeof scratch, NULL) ||
                 two(1, 1, 1, 8192, x, 1, y, 1, 1, scratch, sizeof scratch, NULL) || y[0] != 751 ||
                 strcmp(small.argument, "scratch") ||
                 strcmp(within.problem, "overlaps the scratch");
        }
        """)
    whole = "-Wl,--whole-archive", "libone.a", "libtwo.a", "-Wl,--no-whole-archive"
    output(*link(BASELINE, tmp_path, "main.c", f"-I{ROOT}/include", *whole))
    output("c++", "-std=c++11", *STRICT, f"-I{ROOT}/include", "main.c", "-L.", "-lone", "-ltwo",
           cwd=tmp_path)
    output(tmp_path / "a.out")
    assert output("nm", tmp_path / "a.out").count("sf_launch") == 1


def test_the_command_line_gives_the_same_bytes(tmp_path):
    source, zeros = ROOT / "examples/axpy.sfk", sf.alloc(1)
    output(Path(os.environ.get("SFJIT_BUILD", "build")) / "bin/sfjit", "compile", source, "a=0.1",
           "x=zeros:9", "y=@x", "out=@x", "n=9", "BLOCK=64", "--target", "aarch64", "--name", "f",
           "-o", tmp_path)
    trace = sf.Module.from_file(source).axpy[1].trace(0.5, zeros, zeros, zeros, 1, 64)
    library = trace.compile(name="f", target="aarch64")
    assert library.archive == (tmp_path / "libf.a").read_bytes()
    assert library.header == (tmp_path / "f.h").read_text()
    assert "sqdmulh" in trace.emit("asm", target="aarch64")
    assert "int f(sf_context* cx)" in trace.emit("portable-c", name="f")


@pytest.mark.parametrize("target, marking", [("x86-64", "IBT, SHSTK"), ("x86-64-v4", "IBT, SHSTK"),
                                             ("aarch64", "BTI, PAC")])
def test_each_object_has_the_marking_that_a_hardened_program_needs(target, marking, tmp_path):
    axpy_library(target=target).save(tmp_path)
    members = output("readelf", "-n", tmp_path / "libaxpy.a").split("File: ")[1:]
    assert len(members) >= 10 and all(marking in member for member in members)


@pytest.mark.parametrize("name, cause", [
    *((name, "would replace") for name in "tanh sqrtf read div y0 atexit isfinite".split()),
    ("m", "would hide its -lm"), ("c", "-lc"), ("math", "<math.h>"), ("_init", "would replace")])
def test_the_c_librarys_names_are_refused(name, cause):
    with pytest.raises(sf.SFLaunchError, match=cause):
        axpy_library(name)


def test_mistakes(tmp_path):
    with pytest.raises(sf.SFLaunchError, match="no target 'arm'"):
        axpy_library(target="arm")
    with pytest.raises(sf.SFLaunchError, match="no C identifier"):
        axpy_library(name="a.b")
    (tmp_path / "file").touch()
    with pytest.raises(sf.SFInputError, match="cannot write .*file"):
        axpy_library().save(tmp_path / "file")

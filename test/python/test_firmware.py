"""Libraries for Cortex-M: what they link with, what they hold, and the memory that they state."""
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sfjit as sf

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SFJIT_BUILD", "build")).resolve()
BOARD = ROOT / "examples/firmware/board"
CORES = ["cortex-m4", "cortex-m55"]

PROGRAM = """
#include <stdio.h>
#include "mixed.h"

int main(void) {
  static char scratch[mixed_SCRATCH_BYTES];
  int16_t x[64], out[64];
  sfjit_aot_result result;
  for (int at = 0; at < 64; ++at) x[at] = at * 500;
  if (mixed(1, 1, 1, x, 64, out, 64, 7, scratch, sizeof scratch, &result)) return 1;
  for (int at = 0; at < 64; ++at) printf("%d ", out[at]);
  printf("%d\\n", (int)result.counters.saturated);
  return 0;
}
"""


@sf.jit
def mixed(x, out, n):
    """A host takes floats for each of these."""
    i = sf.arange(0, 64)
    wide = sf.to_code(x[i]) << 30
    out[i] = sf.sqrt(x[i]) / x[63 - i // 2] + sf.narrow(sf.isqrt(wide // n), 8) + sf.sum(x[i]) * 0.1


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def mixed_library(core, **options):
    return mixed[1].trace(sf.alloc(1), sf.alloc(1), 1).compile(name="mixed", target=core, **options)


def expected_output():
    out = sf.alloc(64)
    with sf.errstate(all="ignore"), sf.backend("interp"):
        result = mixed[1](sf.wrap(np.arange(64, dtype=np.int16) * 500), out, 7)
    return " ".join(map(str, [*out.codes, result.counters.saturated])) + "\n"


@pytest.mark.parametrize("abi", ["soft", "softfp", "hard"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("core", CORES)
def test_it_links_and_runs(core, compiler, abi, tmp_path):
    mixed_library(core).save(tmp_path)
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = [f"-mcpu={core}", f"-mfloat-abi={abi}"]
    inputs = ["main.c", "libmixed.a", "-Wall", "-Werror", "-Wl,--fatal-warnings", "-o", "firmware"]
    if compiler == "gcc":
        output(BOARD / "link", core, *flags, *inputs, cwd=tmp_path)
    else:
        c_library = [output("arm-none-eabi-gcc", *flags, f"-print-file-name=lib{name}.a").strip()
                     for name in ("c", "rdimon", "gcc")]
        output("clang-22", "--target=arm-none-eabi", *flags, "-isystem/usr/include/newlib",
               "-nostdlib", "-fuse-ld=lld", "-Wl,--gc-sections", f"-T{BOARD}/board.ld",
               BOARD / "startup.c", *inputs, *c_library, cwd=tmp_path)
    assert output(BOARD / "run", core, tmp_path / "firmware") == expected_output()


@pytest.mark.parametrize("cpu", ["cortex-m7", "cortex-m33"])
def test_the_m4s_links_for_its_kin(cpu, tmp_path):
    mixed_library("cortex-m4").save(tmp_path)
    (tmp_path / "main.c").write_text(PROGRAM)
    output(BOARD / "link", cpu, "-mfloat-abi=hard", "main.c", "libmixed.a", "-Wl,--fatal-warnings",
           cwd=tmp_path)
    assert " T mixed\n" in output("llvm-nm-22", tmp_path / "a.out")


def converted(core, **options):
    samples = np.random.default_rng(0).normal(size=(4, 256))

    def level(x):
        return np.log10(abs(np.fft.rfft(sf.signal.lfilter([0.5, 0.25], [1, -0.5], x))) + 1)
    pipeline = sf.convert(level, samples, snr_db=50).pipeline
    return pipeline.compile(name="level", target=core, **options)


@pytest.mark.parametrize("build", [mixed_library, converted])
@pytest.mark.parametrize("core", CORES)
def test_it_has_no_float_no_heap_and_no_data_and_states_its_memory(core, build, tmp_path):
    library = build(core)
    library.save(tmp_path)
    name, archive, footprint = library.name, tmp_path / f"lib{library.name}.a", library.footprint
    symbols = re.findall(r"^.{8} (.) (.*)", output("llvm-nm-22", archive), re.M)
    assert {kind for kind, _ in symbols} <= set("TtWrU")
    assert {each for kind, each in symbols if kind == "U" and "sfjit_" not in each} <= {
        "memcpy", "memmove", "memset",
        *(f"__aeabi_{each}" for each in ("ldivmod", "uldivmod", "llsl", "llsr", "lasr"))}
    assert not re.search(r"\.f(16|32|64)\b", output("llvm-objdump-22", "-d", archive))
    assert f"#define {name}_STACK_BYTES {footprint.stack}\n" in library.header
    assert f"#define {name}_SCRATCH_BYTES {footprint.scratch}\n" in library.header

    output("ld.lld-22", archive, "-e", name, "--gc-sections", "--unresolved-symbols=ignore-all",
           "-o", tmp_path / "linked")
    text, data, bss = map(int, output("llvm-size-22", tmp_path / "linked").split()[6:9])
    assert (data, bss) == (0, 0) and 0.9 * footprint.flash < text < 1.05 * footprint.flash


def test_a_limit_on_ram_names_the_steps_that_need_most():
    needs = converted("cortex-m4").footprint
    assert needs.ram == needs.state + needs.scratch + needs.stack
    assert converted("cortex-m4", ram=needs.ram).footprint == needs
    with pytest.raises(sf.SFLaunchError, match=rf"needs {needs.ram} bytes of RAM .* limit of "
                       rf"{needs.ram - 1}; these steps need the most scratch:\n  step \d"):
        converted("cortex-m4", ram=needs.ram - 1)


@pytest.mark.parametrize("target", ["x86-64", "aarch64", *CORES])
def test_the_command_prints_the_memory_or_writes_nothing(target, tmp_path):
    command = [BUILD / "bin/sfjit", "compile", ROOT / "examples/axpy.sfk", "a=0.5", "x=zeros:1",
               "y=@x", "out=@x", "n=1", "--target", target, "--name", "f", "-o", tmp_path / "lib"]
    refused = subprocess.run([*command, "--ram", "100"], capture_output=True, text=True)
    assert refused.returncode == 1 and "over the limit of 100" in refused.stderr
    assert not (tmp_path / "lib").exists()
    assert re.fullmatch(r"libf.a takes \d+ bytes of flash and \d+ of RAM \(.*\)\n",
                        output(*command, "--ram", "64K"))


@pytest.mark.parametrize("setting, chosen", [
    ('set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m7")', "cortex-m4"),
    ("add_compile_options(-mcpu=cortex-m55 -mfloat-abi=hard)", "cortex-m55"),
    # Firmware that is built without Helium may never switch it on.
    ('set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m55 -mfloat-abi=soft")', "cortex-m4"),
    ('set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m0")', None)])
def test_cmake_takes_the_core_from_the_toolchain(setting, chosen, tmp_path):
    (tmp_path / "toolchain.cmake").write_text(f"""
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_C_COMPILER arm-none-eabi-gcc)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        {setting}""")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(firmware C)
        find_package(sfjit 0.1 REQUIRED)
        add_library(part part.c)
        sfjit_add_kernel(part NAME axpy SOURCE {ROOT}/examples/axpy.sfk
          ARGUMENTS a=0.5 x=zeros:1 y=zeros:1 out=zeros:1 n=1)""")
    (tmp_path / "part.c").write_text('#include "axpy.h"\nint stack = axpy_STACK_BYTES;')
    done = subprocess.run(["cmake", "-B", "build", "-G", "Ninja", "--toolchain", "toolchain.cmake",
                           f"-Dsfjit_DIR={BUILD}"], cwd=tmp_path, capture_output=True, text=True)
    if chosen is None:
        assert done.returncode != 0 and "Give PROCESSOR" in " ".join(done.stderr.split())
        return
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Compiling the kernel axpy for {chosen}\n" in output("ninja", "-C", tmp_path / "build")

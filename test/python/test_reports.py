"""Reports, backends, kernels from files, and drivers."""
import inspect
import pickle
import re
from pathlib import Path

import pytest
import sfjit as sf
from kernels import axpy

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
HARDWARE = sf.Device("atreides-hw")


def arguments(device=None):
    return 0.5, sf.upload([0.5, 0.75], device=device), sf.upload([0.25, 0.75], device=device), 2


def test_reports_work_on_copies():
    given = arguments()
    assert axpy[1].check(*given) is None
    assert "sf.fma(a, x[i], y[i])" in repr(axpy[1].explain(*given))
    report = axpy[1].events(*given)
    line = report.lines[-1]
    assert (report.kernel, line.text.strip()) == ("axpy", "y[i] = sf.fma(a, x[i], y[i])")
    assert line.range == (0.25, sf.code(32767))
    assert line.events == {"saturated": (1, (0, 0, 0), 1, "fma", "fma", (0.5, 0.75, 0.75),
                                         sf.code(32767))}
    assert "\n" in repr(report) and line.text.strip() in repr(report)
    assert given[2].values.tolist() == [0.25, 0.75]
    assert axpy[1].events(*given[:3], 3).fault.offset == 2


@pytest.mark.parametrize("form, mark", [("ir", "= fma"), ("loops", "for"), ("c", "#include"),
                                        ("portable-c", "sf_kernel"), ("llvm", "define"),
                                        ("asm", ".text"), ("header", "sf_context")])
def test_emit(form, mark):
    assert mark in axpy[1].trace(*arguments()).emit(form)


def test_a_signature():
    assert axpy[1].trace(*arguments()).signature == ("axpy", [
        ("a", "sf16", False, False), ("x", "buffer", True, False), ("y", "buffer", True, True),
        ("n", "int", False, False)], None)


@sf.errstate(over="ignore")
def test_backends():
    results = {}
    for name in "jit", "portable", "interp":
        with sf.backend(name):
            results[name] = axpy[1](*arguments())
    assert results["jit"].counters == results["portable"].counters == results["interp"].counters
    assert results["interp"].cache is None and axpy[1](*arguments()).cache == "memory"
    x, size = sf.alloc(2**22), 2**22
    for threads in 1, 2:
        with sf.backend(threads=threads):
            assert axpy[size // 1024](0.5, x, x, size, 1024).threads <= threads


@sf.errstate(over="ignore")
def test_results_print_well():
    result = axpy[1](*arguments())
    assert re.fullmatch(r"<launch: 1 saturated, 5 cycles, [\d.]+ .s, .*>", repr(result))
    assert eval("sf." + repr(result.counters)) == result.counters
    assert repr(axpy) == "<kernel axpy(a, x, y, n, BLOCK)>"
    assert "not launched" in repr(axpy[1])


def test_kernels_from_files(tmp_path):
    module = sf.Module.from_file(EXAMPLES / "transformer/layers.sfk")
    out = sf.alloc(16, sf.int32)
    pickle.loads(pickle.dumps(module.argmax))[1](sf.linspace(0, 0.5, 64), out, WIDTH=4)
    assert out.values.tolist() == [3] * 16
    with pytest.raises(AttributeError, match="did you mean 'linear'"):
        module.linaer
    with pytest.raises(sf.SFCompileError, match="nonesuch.sfk"):
        sf.Module.from_file(tmp_path / "nonesuch.sfk")
    with pytest.raises(sf.SFCompileError) as raised:
        sf.Module.from_source("\nx = (", "text.sfk")
    assert (raised.value.file, raised.value.line) == ("text.sfk", 2)


def negate(x, N: sf.constexpr = 1):
    x[sf.arange(0, N)] *= -0.5


@pytest.mark.parametrize("make", [lambda: sf.jit(negate),
                                  lambda: sf.jit(sf.autotune([{"N": 2}])(negate)),
                                  lambda: sf.autotune([{"BLOCK": 2}])(axpy), lambda: axpy])
def test_a_kernel_is_pickled_by_its_name_or_its_parts(make):
    kernel = make()
    given = arguments() if kernel.name == "axpy" else [sf.alloc(2)]
    again = pickle.loads(pickle.dumps(kernel))
    assert again[1].trace(*given).emit() == kernel[1].trace(*given).emit()


class OnTheSimulator(sf.Driver):
    exact = False

    def launch(self, ir, grid, block, buffers, scalars):
        kernel = sf.Module.from_source(ir.emit()).kernel()
        sources = {"buffer": (sf.wrap(each.codes) for each in buffers), "int": iter(scalars)}
        sources["sf16"] = map(sf.code, sources["int"])
        with sf.errstate(all="ignore"):
            return kernel[grid](*[next(sources[each.kind])
                                  for each in ir.signature.parameters]).counters


@pytest.fixture
def hardware():
    yield HARDWARE
    HARDWARE.detach()


def test_a_driver(hardware):
    given = arguments(hardware)
    with pytest.raises(sf.SFDeviceError, match="no driver"):
        axpy[1](*given)
    hardware.attach(OnTheSimulator())
    with pytest.raises(sf.SFOverflowError) as raised:
        axpy[1](*given)
    assert raised.value.result.status == (1, 0, 0, False)
    assert given[2].codes.tolist() == [16384, 32767]
    with pytest.raises(sf.SFDeviceError) as raised:
        axpy[1](*given[:3], 3)
    assert raised.value.fault.offset == 2
    with pytest.raises(sf.SFLaunchError, match="no driver that takes ints"):
        sf.jit(lambda x: None)[1](sf.alloc(1, sf.int32, device=hardware))


def test_autotuning_passes_over_a_drivers_fault(hardware):
    class Picky(sf.Driver):
        def launch(self, ir, *rest):
            if "int[8]" in ir.emit():
                raise sf.SFDeviceError("not 8 lanes")
            return sf.Counters(programs=1)

    hardware.attach(Picky())
    tuned = sf.autotune([{"BLOCK": 8}, {"BLOCK": 4}])(axpy)
    assert tuned[1](*arguments(hardware)).config == {"BLOCK": 4}


def test_a_driver_that_returns_no_counters(hardware):
    class Silent(sf.Driver):
        def launch(self, *given):
            pass

    hardware.attach(Silent())
    with pytest.raises(sf.SFDeviceError, match="must return sf.Counters, not None"):
        axpy[1](*arguments(hardware))
    for wrong in {"saturation": 1}, {"saturated": -1}:
        with pytest.raises(TypeError, match="saturat"):
            sf.Counters(**wrong)


def test_all_that_is_public_is_listed_and_documented():
    assert {name for name in dir(sf) if not name.startswith("_")} == {*sf.__all__, "converter",
                                                                      "signal"}
    assert [name for name in sf.__all__ if not inspect.getdoc(getattr(sf, name))] == []

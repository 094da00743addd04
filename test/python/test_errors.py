import asyncio
import dataclasses
import math
import pickle
import sys
import warnings
from fractions import Fraction

import numpy as np
import pytest
import sfjit as sf
from kernels import axpy, stored


def line():
    return sys._getframe(1).f_lineno


def saturate():
    return axpy[1](0.5, sf.upload([0.75]), sf.upload([0.75]), 1)


@pytest.mark.parametrize("mistake, cause", [
    (lambda x, v: 1 if v > 0 else 0, "no truth value. By the lockstep rule"),
    (lambda x, v: range(v), "lockstep"),
    (lambda x, v: [1, 2][v], "lockstep"),
    (lambda x, v: math.sin(v), "lockstep"),
    (lambda x, v: max(v, 0.5), "lockstep"),
    (lambda x, v: list(v), "iterated over"),
    (lambda x, v: list(x), "iterated over"),
    (lambda x, v: sf.arange(0, v), "the end of sf.arange must be a host integer"),
    (lambda x, v: sf.arange(0, 4.0), "must be an integer, not float"),
    (lambda x, v: sf.zeros((2, 2**64)), "does not fit into a 64-bit integer"),
    (lambda x, v: sf.zeros(2, np.float32), "a dtype is sf.sf16"),
    (lambda x, v: v + "a", "not str"),
    (lambda x, v: sf.to_code(v) & (2**64 - 1), "does not fit into an int"),
    (lambda x, v: v * Fraction(1, 10**3000), "too many digits"),
    (lambda x, v: v * Fraction(1, 10**5000), "too many digits"),
    (lambda x, v: v == None, "not NoneType"),  # noqa: E711
    (lambda x, v: np.ones(2) * v, "not ndarray; pass data as a buffer argument"),
    (lambda x, v: v * sf.alloc(1), "not Buffer; pass data as a buffer argument"),
    (lambda x, v: sf.alloc(1)[0], "only the buffers that are its arguments"),
    (lambda x, v: v ** 2, "no '\\*\\*'"),
    (lambda x, v: v @ v, "sf.dot"),
    (lambda x, v: x * 2, "cannot take a pointer"),
    (lambda x, v: x == 0, "cannot take a pointer"),
    (lambda x, v: sf.sqrt(x), "read it with p\\[offset\\]"),
    (lambda x, v: sf.load(sf.shared(4)), "a shared tile is no pointer"),
    (lambda x, v: x[0:2], "not slice"),
    (lambda x, v: x.shape, "pass a buffer's sizes"),
    (lambda x, v: v.to(sf.int32), "sf.to_code"),
    (lambda x, v: sf.exp(v), "sf.tabulate"),
    (lambda x, v: sf.table([1, "a"]), "index 1 is str"),
    (lambda x, v: sf.tabulate(lambda _: None), "gives NoneType"),
    (lambda x, v: sf.fori_loop(0, 2, lambda i, c: None, v), "one value, but its body returns None"),
])
def test_a_mistake_in_a_kernel_points_at_its_line(mistake, cause):
    @sf.jit
    def k(x):
        mistake(x, x[0])

    with pytest.raises(sf.SFCompileError, match=cause) as raised:
        k[1](sf.alloc(1))
    assert (raised.value.file, raised.value.line) == (__file__, mistake.__code__.co_firstlineno)
    assert "(lambda x, v:" in str(raised.value)
    assert raised.traceback[-1].frame.code.raw is mistake.__code__


def test_hasattr_still_works():
    assert not hasattr(sf, "exp") and not hasattr(sf, "nonesuch")


@pytest.mark.parametrize("launch, cause", [
    (lambda x: axpy[1](0.5, x.codes, x, 1), r"'x' is a host array.*sf.upload.*sf.wrap"),
    (lambda x: axpy[1](0.5, x, y=[0.5], n=1), "'y' is a host array"),
    (lambda x: axpy[1](None, x, x, 1), "'a' must be a buffer, a number or a string, not NoneType"),
    (lambda x: axpy[1](0.5, x, x, 2**63), "'n' does not fit"),
    (lambda x: axpy[1](0.5, x, x, np.uint64(2**63)), "'n' does not fit"),
    (lambda x: axpy[1](0.5, x, x), "missing its argument 'n'"),
    (lambda x: axpy[1](0.5, x, x, 1, BLOK=4), "did you mean 'BLOCK'"),
    (lambda x: axpy[1](0.5, x[::2], x, 1), "not contiguous; copy it"),
    (lambda x: axpy[4 / 2](0.5, x, x, 1), "not float; sf.cdiv"),
    (lambda x: axpy[lambda config: None](0.5, x, x, 1), "not NoneType"),
    (lambda x: axpy[1, 1, 1, 1](0.5, x, x, 1), "1 to 3 axes"),
    (lambda x: axpy[10**30](0.5, x, x, 1), "outside 1..65535"),
    (lambda x: axpy[(1,), (4,)](0.5, x, x, 1), "takes no block"),
    (lambda x: sf.errstate(over="loud"), "none of raise, warn and ignore"),
    (lambda x: sf.backend("cuda"), "none of jit, portable and interp"),
    (lambda x: axpy[1].trace(0.5, x, x, 1).emit("ptx"), "none of ir, loops"),
])
def test_a_wrong_launch_is_refused(launch, cause):
    with pytest.raises(sf.SFLaunchError, match=cause):
        launch(sf.alloc(4))


@pytest.mark.parametrize("define, cause", [
    (lambda: sf.jit(lambda *more: None), r"cannot take \*more"),
    (lambda: sf.jit(lambda x=None: None), "default of 'x' must be a number"),
    (lambda: sf.jit(3), "takes a function"),
    (lambda: sf.jit(lambda x: x[0])[1](sf.alloc(1)), "returns nothing"),
    (lambda: sf.autotune([{"BLOK": 1}])(axpy), "did you mean 'BLOCK'"),
    (lambda: sf.autotune([{"BLOCK": 1}], by="speed"), '"cycles" or "time"'),
    (lambda: sf.autotune([{"BLOCK": 1}], key="n"), "a list of names"),
    (lambda: sf.arange(0, 4), "only inside a kernel"),
])
def test_a_wrong_definition_is_refused(define, cause):
    with pytest.raises(sf.SFCompileError, match=cause):
        define()


def test_a_fault():
    @sf.jit
    def k(x):
        x[sf.program_id() + 1] = 0.5

    x = sf.alloc(2)
    with pytest.raises(sf.SFDeviceError) as raised:
        k[2](x)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.fault == sf.Fault("store_out_of_bounds", (1, 0, 0), line() - 6, 2)
    assert (error.line, error.result, x.values.tolist()) == (error.fault.line, None, [0, 0.5])


def test_an_event_carries_the_result():
    with pytest.raises(sf.SFOverflowError, match="1 result saturated") as raised:
        saturate()
    error = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(error, sf.SFError) and error.result.status == (1, 0, 0, True)
    assert (error.result.counters, error.result.time) == (raised.value.result.counters,
                                                          raised.value.result.time)


@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    pass


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt(), StopIteration(), Frozen(),
                                   sf.SFLaunchError("mine")])
def test_the_users_exception_passes_through(error):
    def fail(*_):
        raise error

    x = sf.alloc(1)
    for attempt in (lambda: stored(fail), lambda: stored(lambda: sf.fori_loop(0, 1, fail, 0)),
                    lambda: sf.tabulate(fail), lambda: axpy[fail](0.5, x, x, 1)):
        with pytest.raises(BaseException) as raised:
            attempt()
        assert raised.value is error and raised.traceback[-1].name == "fail"
    assert stored(lambda: 0.5) == 16384


def test_a_kernel_may_catch_an_error_and_go_on():
    def first_that_works():
        try:
            with sf.predicate(sf.program_id() > 0):
                return sf.sf16(0.5) + sf.program_id()
        except sf.SFCompileError:
            return 0.25

    assert stored(first_that_works) == 8192


def test_but_not_one_that_left_a_loop_open():
    def swallow():
        try:
            sf.fori_loop(0, 2, lambda i, v: 1 / 0, 0.5)
        except ZeroDivisionError:
            return 0.25

    with pytest.raises(sf.SFCompileError, match="loop"):
        stored(swallow)


def test_a_value_does_not_outlive_its_trace():
    kept = []
    stored(lambda: kept.append(sf.sf16(0.5)) or 0)
    with pytest.raises(sf.SFCompileError, match="does not belong"):
        stored(lambda: kept[0])
    with pytest.raises(sf.SFCompileError, match="does not belong"):
        kept[0] + 0.25


def test_warnings_name_the_users_line():
    with pytest.warns(sf.SFWarning, match="too small") as caught:
        sf.upload([1e-9])
    assert (caught[0].filename, caught[0].lineno) == (__file__, line() - 1)
    with sf.errstate(over="warn"), warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(sf.SFWarning, match="1 result saturated"):
            saturate()


def test_a_trace_under_a_lenient_policy_does_not_pass_a_strict_one():
    @sf.jit
    def k(x):
        x[0] = 1.5

    with sf.errstate(over="ignore"):
        k[1](sf.alloc(1))
    with pytest.raises(sf.SFOverflowError) as raised:
        k[1](sf.alloc(1))
    assert raised.value.line == line() - 6


def test_errstate_nests_and_decorates():
    @sf.errstate(all="ignore")
    def lenient():
        with sf.errstate(over="raise"), pytest.raises(sf.SFOverflowError):
            sf.upload([math.nan, 2])
        return saturate()

    assert lenient().counters.saturated == 1
    with pytest.raises(sf.SFOverflowError):
        saturate()


def test_errstate_belongs_to_a_task():
    async def attempt(action):
        with sf.errstate(over=action):
            await asyncio.sleep(0)
            return saturate()

    async def both():
        return await asyncio.gather(attempt("raise"), attempt("ignore"), return_exceptions=True)

    assert list(map(type, asyncio.run(both()))) == [sf.SFOverflowError, sf.LaunchResult]

"""Threads, signals, other processes, other libraries, and memory."""
import importlib.util
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import sfjit as sf
from kernels import axpy, output_of


def test_eight_threads_trace_warn_and_launch_at_once():
    start, scopes = threading.Barrier(8), [sf.errstate(over=each) for each in ("warn", "raise")]

    def work(number):
        raised = 0
        start.wait()
        for turn in range(20):
            @sf.jit
            def add(x):
                x[sf.arange(0, 4)] += sf.code(number * 100 + turn % 2)

            x = sf.upload([0, 0, 0, 32767], codes=True)
            with scopes[number % 2]:
                try:
                    add[1](x)
                except sf.SFOverflowError:
                    raised += 1
            axpy[1](0.5, x, x, 1, BLOCK=turn + 1)
            code = number * 100 + turn % 2
            assert x.codes.tolist() == [code + code // 2, code, code, 32767]
        return raised

    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(8) as pool:
        warnings.simplefilter("always")
        assert list(pool.map(work, range(1, 9))) == [20, 0] * 4
    assert [(each.category, each.filename) for each in caught] == [(sf.SFWarning, __file__)] * 80


# A Python thread sends the signal, so these would never end if the GIL were held.
INTERRUPTS = """
    import os, signal, threading, time
    import sfjit as sf
    from kernels import axpy, spin

    signal.signal(signal.SIGINT, signal.default_int_handler)
    x = sf.upload([0.5, 0.5, 0.25])
    spin[1](x, 1)

    def interrupt(times):
        def send():
            for _ in range(times):
                time.sleep(0.3)
                os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=send).start()

    def outcome(work, times=1):
        interrupt(times)
        try:
            work()
        except BaseException as error:
            print(type(error).__name__)
        spin[1](x, 1)
"""


def test_ctrl_c_cancels_a_launch(tmp_path):
    assert output_of(tmp_path, INTERRUPTS + """
    outcome(lambda: spin[1](x, 2**62))
    outcome(lambda: spin[1].check(x, 2**62))
    outcome(lambda: spin[1].events(x, 2**62))
    outcome(lambda: spin[1].accuracy(x, 2**62))
    outcome(lambda: spin[1].prove({"x": (-0.1, 0.1)}, x, 2**62))
    with sf.accuracy():
        outcome(lambda: spin[1](x, 2**62))
    with sf.backend("interp"):
        outcome(lambda: spin[1](x, 2**62))
    outcome(lambda: time.sleep(60))
    """).split() == ["KeyboardInterrupt"] * 8


def test_ctrl_c_cancels_a_compile(tmp_path):
    assert output_of(tmp_path, INTERRUPTS + """
    @sf.jit
    def long(x):
        i = sf.arange(0, 64)
        v = x[i]
        for k in range(1, 4000):
            v = (v / sf.code(k), sf.sqrt(v), v * v, v + x[i * k])[hash((k, 1)) % 4]
        x[i] = v

    trace = long[1].trace(x)
    outcome(lambda: long[1](x))
    outcome(lambda: trace.emit("asm"))
    print(long[1].trace(x).emit() == trace.emit(), x[1])
    """).split() == ["KeyboardInterrupt", "KeyboardInterrupt", "True", "0.5"]


def test_a_programs_own_handler_gets_the_first_ctrl_c(tmp_path):
    assert output_of(tmp_path, INTERRUPTS + """
    signal.signal(signal.SIGINT, lambda *_: print("handled"))
    outcome(lambda: spin[1](x, 2**62), times=2)
    """).split() == ["handled", "SFCancelledError"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(tmp_path, method):
    assert output_of(tmp_path, f"""
    import multiprocessing
    import sfjit as sf
    from kernels import axpy

    SIZE = 2**22  # enough for the library's own threads

    def work(kernel, a, block):
        x = sf.alloc(SIZE)
        x.codes[:] = 20000
        return kernel[SIZE // block](a, x, x, SIZE, block), x[-2:]

    if __name__ == "__main__":
        work(axpy, 0.5, 1024)
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            for result, x in pool.starmap(work, [(axpy, 0.5, 1024), (axpy, sf.code(8192), 512)]):
                print(result.counters.programs, x.codes)
            try:
                pool.apply(work, (axpy, 0.75, 1024))
            except sf.SFOverflowError as error:
                print(error.result.counters.saturated == SIZE)
    """) == "4096 [30000 30000]\n8192 [25000 25000]\nTrue\n"


def test_exit_while_daemon_threads_work(tmp_path):
    assert output_of(tmp_path, """
    import threading, time
    import sfjit as sf
    from kernels import axpy

    def work(is_tracing):
        x = sf.alloc(64)
        while True:
            kernel = sf.jit(axpy) if is_tracing else axpy
            kernel[lambda _: 1](0.5, x, x, 64)

    for number in range(4):
        threading.Thread(target=work, args=(number % 2,), daemon=True).start()
    time.sleep(0.5)
    print("done")
    """) == "done\n"


@pytest.mark.skipif(not importlib.util.find_spec("numba"), reason="Numba is not installed")
@pytest.mark.parametrize("imports", ["numba, sfjit", "sfjit, numba"])
def test_beside_numba(tmp_path, imports, monkeypatch):
    monkeypatch.setenv("SFJIT_CACHE", "off")
    assert output_of(tmp_path, f"""
    import {imports}
    from kernels import axpy

    x = sfjit.upload([1000], codes=True)
    for block in 1, 2:
        axpy[1](0.5, x, x, 1, block)
        print(numba.njit(lambda codes: codes.sum())(x.codes))
    """) == "1500\n2250\n"


def test_memory_stays_flat(tmp_path):
    growth = output_of(tmp_path, """
    import gc, resource
    import numpy as np
    import sfjit as sf
    from kernels import axpy

    def resident():
        gc.collect()
        return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

    def launch(count):
        for _ in range(count):
            x = sf.wrap(np.zeros(1024, np.int16))
            axpy[lambda _: 16](np.float32(0.5), x, x, n=1024).counters

    def drop_kernels(count):
        for turn in range(count):
            scope = {"sf": sf}  # and the kernel is in a cycle with its globals
            exec(f"@sf.jit\\ndef k(x): x[0] = x[{turn % 10}] * 0.5", scope)
            scope["k"][1](sf.alloc(10))

    for work, count in (launch, 100_000), (drop_kernels, 2000):
        work(count // 4)
        before = resident()
        work(count)
        print(resident() - before)
    """)
    assert all(int(bytes) < 2**20 for bytes in growth.split()) and len(growth.split()) == 2

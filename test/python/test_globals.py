"""What happens when something that a kernel read has changed since its trace."""
import numpy as np
import sfjit as sf

GAIN, TAPS, TRACES = 0.5, np.array([0.5]), 0


def gain():
    return GAIN


def result_of(launcher):
    x = sf.alloc(1)
    launcher(x)
    return x.values.item()


def test_a_global_that_is_assigned_to_takes_effect(monkeypatch):
    @sf.jit
    def k(x):
        x[0] = [gain() for _ in range(1)][0]

    launcher = k[1]
    assert result_of(launcher) == 0.5
    monkeypatch.setitem(globals(), "GAIN", 0.25)
    assert result_of(launcher) == 0.25
    monkeypatch.setitem(globals(), "gain", lambda: 0.75)
    assert result_of(launcher) == 0.75


def test_so_does_a_closure_variable_and_a_helper_kernels():
    @sf.jit
    def helper():
        return level

    @sf.autotune([{"N": 1}])
    @sf.jit
    def k(x, N: sf.constexpr):
        x[0] = helper()

    for level in (0.5, 0.25):
        assert result_of(k[1]) == level


def test_what_has_not_changed_costs_no_trace(monkeypatch):
    @sf.jit
    def k(x):
        global TRACES
        TRACES += 1
        x[0] = GAIN

    for traces in 1, 0, 0:
        monkeypatch.setitem(globals(), "GAIN", float("0.125"))
        monkeypatch.setitem(globals(), "TRACES", 0)
        assert result_of(k[1]) == 0.125
        assert TRACES == traces


def test_a_change_inside_an_object_waits_for_forget():
    @sf.jit
    def k(x):
        x[0] = TAPS[0]

    assert result_of(k[1]) == 0.5
    TAPS[0] = 0.25
    assert result_of(k[1]) == 0.5
    k.forget()
    assert result_of(k[1]) == 0.25

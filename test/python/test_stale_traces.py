"""A launch gives what a fresh trace would, and traces again only if that could differ."""
import array
import cProfile
import collections
import contextvars
import dataclasses
import functools
import importlib
import os
import sys
import threading
import types

import numpy as np
import pytest
import sfjit as sf

GAIN = 0.5


def gain():
    return GAIN


def result_of(launcher):
    x = sf.alloc(1)
    launcher(x)
    return x.values.item()


def traces(launcher):
    return launcher(sf.alloc(1)).time.trace > 0


def kernel_from(setup, expression):
    names = {each.__name__: each for each in (array, collections, contextvars, dataclasses,
                                              functools, os, threading, types, gain)}
    names.update(np=np, sf=sf, GAIN=0.5, TRACES=0)
    exec(f"{setup}\n@sf.jit\ndef k(x):\n    x[0] = {expression}", names)
    return names["k"], names


CLASS = """
class Base:
    level = 0.5
    def __init__(self): self.gain, self.calls = 0.5, 0
    def get(self): return self.gain
    def all(self): return [self.gain for _ in range(1)]
    def module_level(self): return GAIN
    @property
    def half(self): return self.get()
    @classmethod
    def shared(cls): return cls.level
    @functools.cached_property
    def cached(self): return self.gain
class Child(Base):
    def get(self): return super().get()
o, c = Base(), Child()
"""

# What a kernel starts with, what it stores, and a change from 0.5 to 0.25.
CHANGES = [
    ("", "gain()", "gain = lambda: 0.25"),
    ("def f(): return [GAIN for _ in range(1)][0]", "f()", "GAIN = 0.25"),
    ("", "abs(0.5)", "abs = lambda v: v / 2"),
    ("a = [[0.5]]", "a[0][0]", "a[0][0] = 0.25"),
    ("a = [0.5]", "a[-1]", "a.append(0.25)"),
    ("a = ({'g': 0.5},)", "a[0]['g']", "a[0]['g'] = 0.25"),
    ("d = {'g': 0.5}", "d['g']", "d['g'] = 0.25"),
    ("d = {'g': 0.5}", "d.get('g', 0.25)", "d['h'] = d.pop('g')"),
    ("d = collections.OrderedDict(a=0.5, b=0.25)", "[*d.values()][0]", "d.move_to_end('a')"),
    ("s = {0.5}", "min(s)", "s.add(0.25)"),
    ("q = collections.deque([0.5, 0.25])", "q[0]", "q.rotate()"),
    ("a = array.array('d', [0.5])", "a[0]", "a[0] = 0.25"),
    ("a = bytearray([2])", "a[0] / 4", "a[0] = 1"),
    ("a = np.array([0.5])", "a[0]", "a *= 0.5"),
    ("b = np.full((3, 3), 0.5); a = b[::-1, 1]", "a[2]", "b[0, 1] = 0.25"),
    ("a = np.zeros((2, 4))", "1 / a.shape[0]", "a.resize((4, 2), refcheck=False)"),
    ("a = np.array([[0.5], 0], object)", "a[0][0]", "a[0][0] = 0.25"),
    ("a = np.ma.array([0.5, 0.25], mask=[0, 0])", "a.max()", "a[0] = np.ma.masked"),
    ("a = np.array([0.5]); f = a.flat", "f[0]", "a[0] = 0.25"),
    ("a = [0.5]; f = np.frompyfunc(a.__getitem__, 1, 1)", "f(0)", "a[0] = 0.25"),
    ("v = contextvars.ContextVar('v', default=0.5)", "v.get()", "v.set(0.25)"),
    ("p = np.poly1d([0.5])", "p(0)", "p.coeffs[0] = 0.25"),
    ("b = sf.upload([0.5])", "b.values[0]", "b[0] = 0.25"),
    ("t = [sf.table([0.5])]", "t[0][0]", "t[0] = sf.table([0.25])"),
    ("n = types.SimpleNamespace(g=0.5)", "n.g", "n.g = 0.25"),
    ("n = types.SimpleNamespace()", "getattr(n, 'g', 0.5)", "n.g = 0.25"),
    ("n = threading.local(); n.g = 0.5", "n.g", "n.g = 0.25"),
    ("d = dataclasses.make_dataclass('D', ['g'], slots=True)(0.5)", "dataclasses.astuple(d)[0]",
     "d.g = 0.25"),
    (CLASS, "o.get()", "o.gain = 0.25"),
    (CLASS, "o.all()[0]", "o.gain = 0.25"),
    (CLASS, "c.get()", "c.gain = 0.25"),
    (CLASS, "o.half", "o.gain = 0.25"),
    (CLASS, "o.cached", "o.gain = 0.25; del o.cached"),
    (CLASS, "c.level", "Base.level = 0.25"),
    (CLASS, "c.level", "c.level = 0.25"),
    (CLASS, "Child.shared()", "Child.level = 0.25"),
    (CLASS, "Child().get()", "Base.get = lambda self: 0.25"),
    (CLASS, "Child().module_level()", "GAIN = 0.25"),
    ("p = functools.partial(lambda a, g: g[0], 0, g=[0.5])", "p()", "p.keywords['g'][0] = 0.25"),
    ("def f(g=[0.5]): return g[0]", "f()", "f.__defaults__[0][0] = 0.25"),
    ("def f(*, g=0.5): return g", "f()", "f.__kwdefaults__['g'] = 0.25"),
    ("def f(): return 0.5", "f()", "f.__code__ = (lambda: 0.25).__code__"),
    ("def f(): return f.g\nf.g = 0.5", "f()", "f.g = 0.25"),
    ("f = functools.lru_cache(lambda: GAIN); f()", "f()", "GAIN = 0.25; f.cache_clear()"),
    ("@sf.jit\ndef h(): return a[0]\na = [0.5]", "h()", "a[0] = 0.25"),
    ("def f():\n global G\n G = G or 0.5\n return G\nG = None", "f()", "G = 0.25"),
    ("os.environ['SFJIT_TEST_GAIN'] = '0.5'", "float(os.environ['SFJIT_TEST_GAIN'])",
     "os.environ['SFJIT_TEST_GAIN'] = '0.25'"),
    ("z = 0.0", "0.375 + np.copysign(0.125, z)", "z = -0.0"),
]


@pytest.mark.parametrize("setup, expression, change", CHANGES)
def test_a_change_takes_effect(setup, expression, change):
    kernel, names = kernel_from(setup, expression)
    launcher = kernel[1]
    assert result_of(launcher) == 0.5 and not traces(launcher)
    exec(change, names)
    assert result_of(launcher) == 0.25 and not traces(launcher)


@pytest.mark.parametrize("setup, expression, change", [
    ("", "GAIN", "GAIN = float('0.5')"),
    (CLASS, "o.half", "o.calls += 1; o.out = sf.alloc(1)"),
    ("d = {'g': 0.5, 'calls': 0}", "d['g']", "d['calls'] += 1"),
    ("a = np.zeros(2)", "1 / len(a) * (a.shape[0] - 1)", "a += 1"),
    ("log = []", "log.append(0) or 0.5", "log.clear()"),
    ("def f():\n global TRACES\n TRACES += 1\n return 0.5", "f()", "TRACES = 0"),
    ("f = functools.lru_cache(lambda k: k / 2); f(0)", "f(1)", "f(0)"),
])
def test_a_change_that_cannot_matter_costs_no_trace(setup, expression, change):
    kernel, names = kernel_from(setup, expression)
    assert result_of(kernel[1]) == 0.5
    exec(change, names)
    assert not traces(kernel[1])


def test_a_kernel_that_reaches_nothing_mutable_has_two_guards():
    kernel, _ = kernel_from("", "0\n    with sf.predicate(x[0] < 0.5): x[0] = 0.25")
    assert result_of(kernel[1]) == 0.25
    assert [guard.key for guard in kernel._guards] == [None, "sf"]


def test_names_that_are_not_spelt_out():
    kernel, names = kernel_from("", "globals()['GA' + 'IN']")
    for names["GAIN"] in 0.5, 0.25:
        assert result_of(kernel[1]) == names["GAIN"]


def test_a_closure_variable_under_autotuning():
    @sf.autotune([{"N": 1}])
    @sf.jit
    def k(x, N: sf.constexpr):
        x[0] = level

    for level in (0.5, 0.25):
        assert result_of(k[1]) == level


def test_each_trace_keeps_its_own_reads(monkeypatch):
    @sf.jit
    def k(x, PLAIN: sf.constexpr = False):
        x[0] = 0.125 if PLAIN else gain()

    assert (result_of(k[1]), result_of(functools.partial(k[1], PLAIN=True))) == (0.5, 0.125)
    monkeypatch.setitem(globals(), "GAIN", 0.25)
    assert result_of(k[1]) == 0.25


def test_a_kernels_own_defaults():
    def k(x, level=0.5):
        x[0] = level

    kernel = sf.jit(k)
    for k.__defaults__ in (0.25,), (0.125,):
        assert result_of(kernel[1]) == k.__defaults__[0]


@pytest.mark.parametrize("setup, expression", [
    ("import design", "design.level()"),
    ("import design", "getattr(design, 'level')()"),
    ("import design", "design.LEVEL"),
    ("from design import level", "level()"),
    ("def f():\n from design import LEVEL\n return LEVEL", "f()"),
    ("def f():\n import design\n return design.LEVEL", "f()"),
])
def test_another_module_and_its_reload(tmp_path, monkeypatch, setup, expression):
    source = "LEVEL = {}\ndef level(): return LEVEL\n".format
    (tmp_path / "design.py").write_text(source(0.5))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "design", raising=False)
    kernel, _ = kernel_from(setup, expression)
    assert result_of(kernel[1]) == 0.5 and not traces(kernel[1])
    sys.modules["design"].LEVEL = 0.25
    assert result_of(kernel[1]) == 0.25
    (tmp_path / "design.py").write_text(source(0.125))
    importlib.reload(sys.modules["design"])
    assert result_of(kernel[1]) == 0.125


def test_reports_and_compiles_see_a_change_too():
    taps = np.array([0.25, 0.25])

    @sf.jit
    def fir(x):
        x[0] = x[0] * taps[0] + x[1] * taps[1]

    def archive():
        return fir[1].trace(sf.alloc(2)).compile(name="fir", target="x86-64").archive

    before = archive()
    assert fir[1].prove({"x": (-0.9, 0.9)}, sf.alloc(2))
    taps *= 3
    assert not fir[1].prove({"x": (-0.9, 0.9)}, sf.alloc(2)) and archive() != before


def test_a_profiler_goes_on_through_a_trace():
    kernel, _ = kernel_from("", "gain()")
    with cProfile.Profile() as profile:
        result_of(kernel[1])
        gain()
    calls = {each.code: each.callcount for each in profile.getstats()}
    assert calls[gain.__code__] == 2


def test_what_cannot_be_seen_waits_for_forget(tmp_path):
    path = os.fspath(tmp_path / "level")

    @sf.jit
    def k(x):
        with open(path) as file:
            x[0] = float(file.read())

    for text in "0.5", "0.25":
        (tmp_path / "level").write_text(text)
        assert result_of(k[1]) == 0.5
    k.forget()
    assert result_of(k[1]) == 0.25

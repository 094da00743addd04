"""Ways around the lockstep rule, and code that would be dropped or run only once."""
import collections
import contextlib
import copy
import functools
import logging
import pickle
import textwrap
import types
from pathlib import Path

import numpy as np
import pytest
import sfjit as sf
from kernels import stored

HEAD = "@sf.jit\ndef k(x, ON: sf.constexpr = True):\n    i = sf.arange(0, 4)\n"


def cases_in(text):
    return [case.split("\n", 1) for case in text.split("\n--- ")[1:]]


SHARED = [case for name in ("jumps.txt", "outer_state.txt")
          for case in cases_in((Path(__file__).parents[1] / "lang" / name).read_text())]

PYTHON_ONLY = cases_in("""
--- 'return'
match ON:
    case True:
        with sf.predicate(i > 1):
            return  # here
        x[i] = 0.5
--- 'return'
try:
    raise KeyError
except KeyError as error:
    with sf.predicate(i > 1):
        return  # here
x[i] = 0.5
--- 'return'
try:
    with sf.predicate(i > 1):
        return  # here
    x[i] = 0.5
finally:
    x[0] = 0
--- 'return'
with sf.predicate(i > 1):
    try:
        x[i] = 0.25
        return  # here
    except KeyError:
        pass
x[i] = 0.5
--- 'return'
@contextlib.contextmanager
def when(mask):
    with sf.predicate(mask):
        yield
with when(i > 1):
    return  # here
x[i] = 0.5
--- 'return'
with contextlib.ExitStack() as stack:
    stack.enter_context(sf.predicate(i > 1))
    return  # here
x[i] = 0.5
--- ok
try:
    raise KeyError
except KeyError as error:
    with sf.predicate(i > 1):
        x[i] = 0.5
        return
finally:
    x[0] = 0 if ON else 0.5
--- ok
with sf.predicate(i > 1):
    x[i] = 0.5
    match ON:
        case True:
            return
x[i] = 0.25
--- reads 'total' from outside
total = 0
def step(t, carry):
    nonlocal total
    total = total + x[t]
sf.fori_loop(0, 3, step, ())
--- reads 'count' from outside
count = 0
def step(t, carry):
    nonlocal count
    count += 1
sf.fori_loop(0, 3, step, ())
--- reads 'TOTAL' from outside
def step(t, carry):
    global TOTAL
    TOTAL += x[t]
sf.fori_loop(0, 3, step, ())
--- reads 'smooth' from outside
class Filter:
    def __init__(self):
        self.past = (0.0, 0.0)
    def __call__(self, v):
        oldest, self.past = self.past[0], (self.past[1], v)
        return oldest
smooth = Filter()
def step(t, carry):
    x[t] = smooth(x[t])
sf.fori_loop(0, 3, step, ())
--- reads 'past' from outside
past = collections.deque([0.0] * 3, 3)
def step(t, carry):
    past.append(x[t])
    x[t] = past[0]
sf.fori_loop(0, 3, step, ())
--- reads 'gain' from outside
gain = np.array([0.5])
def step(t, carry):
    x[t] = gain[0]
    gain[0] /= 2
sf.fori_loop(0, 3, step, ())
--- reads 'taps' from outside
taps = iter([0.5, 0.25, 0.125])
def step(t, carry):
    x[t] = next(taps)
sf.fori_loop(0, 3, step, ())
--- ok
last, holder = None, types.SimpleNamespace()
level = functools.cache(lambda: 0.25)
def step(t, carry):
    nonlocal last
    last = holder.last = x[t] + level()
    logging.getLogger().info("traced")
    x[t] = last + holder.last
sf.fori_loop(2, 4, step, ())
""")


@pytest.mark.parametrize("expected, body", SHARED + PYTHON_ONLY)
def test_control_flow_with_no_source(expected, body):
    source = HEAD + textwrap.indent(body, "    ")
    names = {each.__name__: each for each in (collections, contextlib, functools, logging, types)}
    names.update(sf=sf, np=np, TOTAL=0)
    exec(source, names)
    x = sf.alloc(4)
    if expected == "ok":
        with sf.backend("interp"):
            names["k"][1](x)
        assert x.values.tolist() == [0, 0, 0.5, 0.5]
        return
    with pytest.raises(sf.SFCompileError) as raised:
        names["k"][1](x)
    assert expected in str(raised.value)
    if "# here" in source:
        assert "# here" in source.splitlines()[raised.value.line - 1]


@pytest.mark.parametrize("function, advice", [
    (lambda v: np.dot(v, v), "sf.dot"), (lambda v: np.inner(np.ones(4), v), "sf.sum"),
    (np.argmax, r"sf.argmax\(v\)"), (np.sum, r"sf.sum\(v\)"), (np.flip, "offsets"),
    (np.mean, "sf.sum"), (np.median, "operators"), (np.abs, r"abs\(v\)"), (np.tanh, "sf.tabulate"),
    (np.add.reduce, "sf.sum"), (np.asarray, "no NumPy array"), (np.zeros_like, "sf.zeros"),
    (lambda v: np.sum([v, v]), "no NumPy array"), (lambda v: np.stack([v, v]), "offsets"),
    (lambda v: np.ones(4) * v, "sf.table"), (lambda v: v in {0, 1}, "lockstep"),
    (lambda v: {0: 0.5}.get(v), "lockstep"), (functools.cache(lambda v: v), "lockstep")])
def test_a_tile_is_not_taken_for_one_object(function, advice):
    with pytest.raises(sf.SFCompileError, match=advice):
        stored(lambda: function(sf.zeros(4)))


def test_numpy_tells_a_tiles_size():
    def sizes():
        v = sf.zeros((2, 3))
        return np.size(v) * 1000 + np.size(v, axis=1) * 100 + np.ndim(v) * 10 + np.shape(a=v)[0]

    assert stored(sizes, sf.int32) == 6322


class Amplifier:
    def __init__(self, gain):
        self.gain = gain

    @sf.jit
    def scaled(self, v, more=0.5):
        return v * self.gain * more

    @sf.autotune([{"N": 1}])
    @sf.jit
    def apply(self, x, N: sf.constexpr):
        x[0] = self.scaled(x[0], 0.25)

    @staticmethod
    @sf.jit
    def halve(x):
        x[0] *= 0.5


def test_a_method_gets_its_self():
    def result_of(kernel):
        x = sf.upload([0.5])
        return kernel[1](x).time.trace > 0, x.values.item()

    class Holder:
        kernel = Amplifier.halve

    amplifier = Amplifier(0.5)
    assert [result_of(amplifier.apply) for _ in range(2)] == [(True, 1 / 16), (False, 1 / 16)]
    for other in copy.copy(amplifier), pickle.loads(pickle.dumps(amplifier)), amplifier:
        other.gain = 0.25
        assert result_of(other.apply) == (True, 1 / 32)
    assert result_of(amplifier.halve)[1] == result_of(Holder().kernel)[1] == 0.25


def test_a_bool_constexpr_stays_a_bool():
    seen = []

    def k(A: sf.constexpr, B: sf.constexpr = True):
        seen.append((A, B))

    kernel = sf.jit(k)
    for given in 1, True, np.False_:
        kernel[1](given)
    result = sf.autotune([{"A": False, "B": 1}])(k)[lambda config: seen.append(config) or 1]()
    expected = [(1, True), (True, True), (False, True), {"A": False, "B": 1}, (False, 1)]
    assert repr(seen[:5]) == repr(expected)  # since True == 1
    assert result.config["A"] is False

from __future__ import annotations

import dataclasses
import functools
import math
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
import sfjit as sf
from kernels import axpy, stored

Constant = sf.constexpr


def test_the_example():
    x, y = sf.upload(np.linspace(-0.5, 0.5, 1000)), sf.wrap(np.zeros(1000, np.int16))
    result = axpy[(sf.cdiv(1000, 256),)](0.5, x, y, 1000, BLOCK=256)
    assert y.codes.tolist() == np.trunc(x.codes / 2).tolist()
    assert (result.counters.saturated, result.counters.programs, result.grid) == (0, 4, (4, 1, 1))


def test_a_thread_kernel():
    @sf.kernel
    def reverse(x):
        t, size = sf.thread_idx(), sf.block_dim()
        tile = sf.shared(size)
        tile[t] = x[t]
        sf.barrier()
        x[t] = tile[size - 1 - t]

    x = sf.upload([1, 2, 3], codes=True)
    assert reverse[1, 3](x).block == (3, 1, 1)
    assert x.codes.tolist() == [3, 2, 1]


def test_annotations_as_strings():
    import sfjit as local

    @sf.jit()
    def k(x, A: sf.constexpr, B: "sf.constexpr", C: Constant, D: local.constexpr, n: int):
        pass

    assert k.constexprs == ("A", "B", "C", "D")


def test_parameters_of_each_kind():
    seen = []

    @sf.jit
    def k(x, /, gain=Fraction(1, 2), *, MODE: sf.constexpr = "plain", F: sf.constexpr = 0.1):
        seen.append((MODE, F))
        x[0] *= gain

    x = sf.upload([0.5])
    k[1](x)
    k[1](x, sf.code(-16384), MODE="größe", F=np.int8(3))
    k[1](x, gain=np.float32(0.5))
    assert seen == [("plain", 0.1), ("größe", 3)]
    assert x[0] == -0.0625


TIE = Fraction(5, 65536)  # between the codes 2 and 3


@pytest.mark.parametrize("number, code", [
    (TIE, 2), (TIE + Fraction(1, 10**40), 3), (Decimal("0.0000762939453125"), 2),
    (Decimal("0.00007629394531250000000000000000000001"), 3), (np.float16(0.25), 8192),
    (np.float32(0.1), 3277), (np.longdouble(5) / 65536 + np.longdouble(2) ** -72, 3),
    (np.array(0.5), 16384), (np.uint8(0), 0), (sf.code(-7), -7)])
def test_a_literal_is_exact(number, code):
    assert stored(lambda: number) == code
    assert stored(lambda: number + sf.zeros(())) == code
    assert sf.upload([number]).codes.item() == code
    assert sf.sf16(number).code == code
    assert stored(lambda: sf.table([number, 0.5])[0]) == code


def test_an_argument_is_exact():
    @sf.jit
    def k(out, value):
        out[0] = value

    out = sf.alloc(1)
    k[1](out, TIE + Fraction(1, 10**40))
    assert out.codes.item() == 3


@pytest.mark.parametrize("number", [2**70, Decimal("Infinity"), Fraction(10**30, 3), np.int64(1)])
def test_a_comparison_with_a_large_number(number):
    assert stored(lambda: sf.where(number > sf.sf16(0.99997), 1, 0), sf.int16) == 1


def test_numpy_integers_and_bools():
    def tile():
        i = sf.arange(np.int32(0), np.int64(6)).reshape(np.array([2, 3]))
        return sf.sum(sf.where(np.True_ & (i > np.int8(3)), np.int64(2) << i, 0), axis=None)

    assert stored(tile, sf.int32) == 32 + 64


def test_closures_classes_and_numpy():
    class Complex(NamedTuple):
        re: sf.Value
        im: sf.Value

        def __mul__(self, other):
            return Complex(self.re * other.re - self.im * other.im,
                           self.re * other.im + self.im * other.re)

    class Twice:
        def __rmul__(self, value):
            return value + value

    taps = np.array([0.5, 0.25])

    @sf.jit
    def k(x):
        turn = Complex(0.0, 0.5)
        z = sf.fori_loop(0, 2, lambda _, z: z * turn, Complex(x[0], x[1]))
        x[0], x[1] = z.re * Twice(), z.im
        x[2] = np.sum(taps * np.array([z.re, z.im]))

    x = sf.upload([0.5, 0.25, 0])
    k[1](x)
    assert x.values.tolist() == [-0.25, -0.0625, -0.078125]


def test_a_dataclass_of_values_can_be_taken_apart():
    Pair = dataclasses.make_dataclass("Pair", ["low", "high"])
    assert stored(lambda: dataclasses.astuple(Pair(sf.sf16(0), sf.sf16(0.5)))[1]) == 16384


def test_a_kernel_is_a_helper_inside_another():
    @sf.jit
    def twice(v):
        return v + v

    assert stored(lambda: twice(sf.sf16(0.25))) == 16384
    with pytest.raises(sf.SFLaunchError, match=r"twice\[grid\]"):
        twice(0.25)


def test_any_callable_can_be_a_kernel():
    class Gain:
        def __init__(self, factor):
            self.factor = factor

        def __call__(self, x):
            x[0] = sf.scale(x[0], self.factor)

    x = sf.upload([0.125])
    sf.jit(Gain(2))[1](x)
    sf.jit(functools.partial(Gain.__call__, Gain(3)))[1](x)
    assert x[0] == 0.75


def test_tables_serve_kernels_and_the_host():
    squares, tanh = sf.table(k * k for k in range(4)), sf.tabulate(np.tanh)
    assert stored(lambda: squares[sf.program_id() + 3], sf.int16) == squares[3] == 9
    assert stored(lambda: tanh(0.5)) == tanh(0.5).code == round(math.tanh(0.5) * 32768)
    assert len(squares) == 4


def test_scalars_follow_a_kernels_rules():
    assert (sf.code(3) * sf.code(-16384)).code == -1
    assert sf.sqrt(0.25) == 0.5 and sf.code(3277) != 0.1 and sf.code(1) != "text"
    assert f"{sf.code(3277)} {sf.code(3277):.6f}" == "0.1 0.100006"
    with pytest.raises(sf.SFOverflowError):
        sf.sf16(0.75) + 0.5
    with sf.errstate(over="ignore"):
        assert (sf.sf16(0.75) + 0.5).code == sf.code(40000).code == 32767
    assert [sf.cdiv(7, 2), sf.cdiv(np.int64(7), 2), sf.cdiv(7, -2)] == [4, 4, -2]


def test_a_traced_value_prints_its_type():
    shown, kept = [], []

    @sf.jit
    def k(x):
        kept.append(x[sf.arange(0, 4)][:, None])
        shown.extend(map(repr, (x, kept[0])))

    k[1].trace(sf.alloc(4))
    assert shown == ["<pointer>", "<traced sf16[4, 1]>"]
    assert "out of its scope" in repr(kept[0])


def test_autotuning_passes_over_limits_and_faults():
    @sf.autotune(configs=[{"BLOCK": size} for size in (10**6, 2, np.int64(4), 64)], key=["n"])
    @sf.jit
    def negate(x, n, BLOCK: sf.constexpr):
        i = sf.program_id() * BLOCK + sf.arange(0, BLOCK)
        x[i] = -x[i]

    x = sf.upload(range(8), codes=True)
    launch = negate[lambda config: (sf.cdiv(config["n"], config["BLOCK"]),)]
    result = launch(x, 8)
    assert result.config == {"BLOCK": 4}
    assert x.codes.tolist() == [-k for k in range(8)]
    assert "arange 0 : int[4]" in launch.tune(x, 8).emit()
    with pytest.raises(sf.SFLaunchError, match="16384") as raised:
        negate[1](sf.alloc(1), 1)
    assert raised.value.line == negate.__wrapped__.__code__.co_firstlineno + 3


def test_two_numbers_are_a_grid_for_a_block_kernel():
    assert axpy[2, 3](0.5, sf.alloc(1), sf.alloc(1), 1).grid == (2, 3, 1)
    assert axpy[[np.int16(2), 1, 4]](0.5, sf.alloc(1), sf.alloc(1), 1).grid == (2, 1, 4)
    assert axpy[np.array([2, 3])](0.5, sf.alloc(1), sf.alloc(1), 1).grid == (2, 3, 1)

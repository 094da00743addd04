"""Holds the kernel language's host values and names to CPython's."""
import ast
import builtins
import math
import os
import random
import re
import subprocess
import sys
import unittest
import warnings
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from pathlib import Path

import numpy

REPL = Path(os.environ.get("SFJIT_BUILD", "build")) / "bin/sfjit-repl"
UNDEFINED = object()  # as for a Decimal against NaN
SEED = int(os.environ.get("SEED", 1))

TRITON = """abs advance arange argmax argmin associative_scan atomic_add atomic_max atomic_min
broadcast broadcast_to cast cat cdiv ceil clamp cos cumprod cumsum debug_barrier device_print
div_rn dot erf exp exp2 expand_dims fdiv flip floor fma full gather histogram interleave join
load log log2 make_block_ptr max maximum min minimum multiple_of num_programs permute philox
program_id rand randint randn range ravel reduce reshape rsqrt sigmoid sin softmax sort split sqrt
sqrt_rn static_assert static_print static_range store sum swizzle2d trans umulhi view where xor_sum
zeros zeros_like int8 int16 int32 int64 float16 float32 to dtype numel""".split()

# Each {} is filled with an expression of the kind that it names, and {any} with one of any kind.
FORMS = {
    "int": ["{int} + {int}", "{int} - {int}", "{int} * {int}", "{int} // {int}", "{int} % {int}",
            "{int} ** {small}", "{int} << {small}", "{int} >> {small}", "{int} & {int}",
            "{int} | {int}", "{int} ^ {int}", "-{int}", "~{int}", "+{bool}", "abs({int})",
            "int({number})", "round({number})", "round({int}, {small})", "len({sequence})",
            "math.floor({number})", "math.ceil({number})", "sum({range})", "{range}[{small}]",
            "math.trunc({number})", "math.gcd({int}, {int})", "math.isqrt({int})",
            "math.comb({small}, {small})", "math.factorial({small})"],
    "number": ["{int}", "{number} + {number}", "{number} - {number}", "{number} * {number}",
               "{number} / {number}", "{number} // {number}", "{number} % {number}",
               "{number} ** {small}", "{small} ** {number}", "{small} ** Fraction({small})",
               "-{number}", "abs({number})", "float({number})", "round({number}, {small})",
               "min({number}, {number})", "max([{number}, {number}])", "Fraction({number})",
               "Fraction({int}, {int})", "math.sqrt({number})", "math.log({number}, {number})",
               "math.sin({number})", "math.exp({small})", "math.tanh({number})",
               "math.tan({number})", "math.atan2({number}, {number})", "math.log2({number})",
               "math.log10({number})", "math.erf({number})", "math.asin({number})",
               "math.pow({number}, {small})", "math.fmod({number}, {number})",
               "math.copysign({number}, {number})", "math.radians({number})"],
    "bool": ["{any} == {any}", "{any} != {any}", "{range} == {range}", "{list} < {list}",
             "{number} < {number} <= {number}", "{str} >= {str}", "{any} in {sequence}",
             "{str} not in {str}", "not {any}", "{any} is None", "{bool} & {bool}",
             "{dict} == {dict}"],
    "str": ["{str} + {str}", "{str} * {small}", "{str}[{small}]", "{str}[{slice}]", "max({str})"],
    "range": ["range({small})", "range({small}, {small})", "range({small}, {small}, {small})",
              "{range}[{slice}]"],
    "list": ["[{any}, {any}]", "[{number}]", "{list} + {list}", "{small} * {list}",
             "{list}[{slice}]", "[k for k in {sequence} if k]", "[k for k in {dict}.items()]",
             "[(j, k) for j, k in zip({sequence}, {sequence})]",
             "[k for k in enumerate({sequence}, {small})]", "list({sequence})",
             "list(reversed({sequence}))"],
    "dict": ["{{{number}: {any}, {number}: {any}}}", "{{{str}: {int}, ({bool},): {any}}}"],
    "sequence": ["{list}", "{range}", "{str}", "({any}, {any})", "({any},) * {small}", "{dict}",
                 "tuple({sequence})"],
    "any": ["{number}", "{bool}", "{sequence}", "{any} and {any}", "{any} or {any}",
            "{any} if {any} else {any}", "{dict}.get({number})", "{list}[{small}]",
            "(lambda a, b={any}: [b, a])({any})"],
}
SMALL = ["0", "1", "2", "3", "5", "-1", "-2", "-3"]
LEAVES = {
    "small": SMALL,
    "int": SMALL + ["7", "True", "0x7f", "1_000", "-32768", "2**31", "2**53 + 1"],
    "number": ["0.0", "-0.0", "0.1", "0.5", "2.5", "-1.5", "1e-7", "1e16", "3", "-2", "False",
               "float('inf')", "Fraction(1, 3)", "Fraction(-7, 2)", "Fraction(2)",
               "Fraction('0.25')", "Decimal('0.1')", "Decimal(-3)"],
    "bool": ["True", "False"],
    "str": ["''", "'ab'", '"it\'s"', r"'\0'", r"'\101\7\t8'", r"'\x41\n'", r"'\u00e9\\'",
            r"'\U0001F600'", r"r'\0'", "'a' \"b\"", r"'\q\"\''"],
    "range": ["range(3)", "range(0, 3)", "range(0)", "range(4, 1)", "range(1, 9, 3)"],
    "list": ["[]", "[1, 2.0]", "[1, 2, 3]", "[[0]]"],
    "dict": ["{}", "{1: 2}", "{1.0: 2, 'a': None}"],
    "sequence": ["()", "(1, 2)", "[0, 1]"],
    "any": ["None", "1", "''"],
}

STATEMENTS = [
    "a = [1]; b = a; a *= 3; r = b",
    "a = [1]; b = a; a *= 0; r = b",
    "a = [1]; b = a; a += (2, 3); r = b",
    "a = (1,); b = a; a *= 2; r = b",
    "a = [[0]] * 2; a[0] *= 2; a[1].append(5); r = a",
    "a = b = {1: [2]}; a[1] *= 2; r = b",
    "a = [0, 1]; k = 0; k, a[k] = 1, 7; r = a",
    "f = [lambda: k for k in range(3)]; r = [g() for g in f]",
    "r = 0.0 ** -float('inf')",
]


def generate(rng, kind, depth):
    if kind == "slice":
        return ":".join(rng.choice(SMALL + [""] * 4) for _ in range(rng.choice((2, 3))))
    if depth == 0 or kind not in FORMS or rng.random() < 0.2:
        return f"({rng.choice(LEAVES[kind])})"

    def fill(match):
        return generate(rng, match[1], depth - 1) if match[1] else match[0][0]
    return "(" + re.sub(r"\{(\w+)\}|\{\{|\}\}", fill, rng.choice(FORMS[kind])) + ")"


def run_repl(lines):
    return subprocess.run([REPL], input="\n".join(lines), capture_output=True, text=True)


def without_zeros(text):
    """A Decimal here has no trailing zeros, no exponent and no sign of zero."""
    return re.sub(r"Decimal\('([^']*)'\)", lambda m: f"Decimal({Fraction(Decimal(m[1]))})", text)


def plain(value):
    """A Decimal's sign of zero would show in a float, and its 0 ** -1 is an error here."""
    if isinstance(value, Decimal) and value.is_infinite():
        raise InvalidOperation
    return abs(value) if isinstance(value, Decimal) and not value else value


class PlainDecimals(ast.NodeTransformer):
    def visit_BinOp(self, node):
        return ast.Call(ast.Name("plain", ast.Load()), [self.generic_visit(node)], [])

    visit_Call = visit_BinOp


def in_python(program):
    names = {"math": math, "Fraction": Fraction, "Decimal": Decimal, "plain": plain}
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.fix_missing_locations(PlainDecimals().visit(ast.parse(program)))
            exec(compile(tree, "<program>", "exec"), names)
        return without_zeros(repr([names["r"]]))
    except InvalidOperation:
        return UNDEFINED
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None


def in_sfjit(programs):
    """What each gives, or else its error."""
    lines = [f"if 1: {program}; print({at}, [r])" for at, program in enumerate(programs)]
    ran = run_repl(lines)
    errors = re.findall(r"^SFCompileError: <stdin>:(\d+):\d+: (.*)", ran.stderr, re.M)
    results = {int(line) - 1: "error: " + cause for line, cause in errors}
    for line in ran.stdout.split("\n")[:-1]:
        at, value = line.split(" ", 1)
        results[int(at)] = without_zeros(value)
    return [results[at] for at in range(len(programs))]


class PythonTest(unittest.TestCase):
    maxDiff = None

    def test_statements(self):
        self.assertEqual(in_sfjit(STATEMENTS), [in_python(each) for each in STATEMENTS])

    def test_generated_expressions(self):
        rng = random.Random(SEED)
        programs = ["r = " + generate(rng, rng.choice(list(FORMS)), rng.randint(1, 3))
                    for _ in range(20_000)]
        # docs/language.md lists these differences.
        allowed = ("64-bit integer", "no real number", "is too large", "over the limit",
                   "Decimal", "cannot be a dict's key", "has no exact value")
        differences, agreed = [], 0
        for program, got in zip(programs, in_sfjit(programs)):
            if got.startswith("error") and any(cause in got for cause in allowed):
                continue
            expected = in_python(program)
            if expected is UNDEFINED:
                continue
            if got.startswith("error") if expected is None else got == expected:
                agreed += expected is not None
            else:
                differences.append(f"{program} gives {got}, and in Python {expected}")
        self.assertEqual(sorted(differences, key=len)[:20], [])
        self.assertGreater(agreed, 12_000)

    def test_a_real_name_is_taken_for_no_misspelling(self):
        owners = (builtins, math, numpy, numpy.ndarray, list, dict)
        names = {name for owner in owners for name in dir(owner)} | set(TRITON)
        names = sorted(name for name in names if re.fullmatch("[a-z][a-z0-9_]*", name))
        lines = [f"if {owner}{name}: pass" for name in names
                 for owner in ("", "math.", "sf.", "[].", "{}.", "sf.alloc(1).")]
        wrong = re.findall(r"'(\w+)'(?: is not defined)?; did you mean '(\w+)'",
                           run_repl(lines).stderr)
        self.assertEqual(sorted({name for name, near in wrong}), [])
        self.assertIn("did you mean 'tanh'", run_repl(["math.tnah"]).stderr)


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    unittest.main()

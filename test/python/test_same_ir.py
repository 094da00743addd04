"""A kernel traces to the same IR, places included, from CPython as from sfjit's own evaluator."""
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import sfjit as sf

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SFJIT_BUILD", ROOT / "build"))


def assert_same(path, source, launches, monkeypatch):
    monkeypatch.setitem(sys.modules, "sf", sf)
    functions, module = {}, sf.Module.from_source(source, str(path))
    exec(compile(source, str(path), "exec"), functions)
    with sf.errstate(all="ignore"):
        for name, extents, arguments in launches:
            ours, theirs = (kernel[extents].trace(**arguments).emit().splitlines()
                            for kernel in (functions[name], module.kernel(name)))
            assert ours == theirs, name
    assert {name for name, _, _ in launches} == set(module.kernel_names())


def test_the_benchmarks(tmp_path, monkeypatch):
    launches = []
    for line in subprocess.check_output([BUILD / "bin/sfjit-bench", "--launches"]).splitlines():
        launch = json.loads(line)
        arguments = {**launch["integers"], **dict.fromkeys(launch["buffers"], sf.alloc(1)),
                     **dict.fromkeys(launch.get("scalars", ()), 0.5)}
        extents = (1, launch["block"]) if "block" in launch else 1
        launches.append((launch["kernel"], extents, arguments))
    source = "".join((ROOT / f"tools/bench/{name}.sfk").read_text()
                     for name in ("kernels", "applications"))
    (tmp_path / "all.sfk").write_text(source)
    assert_same(tmp_path / "all.sfk", source, launches, monkeypatch)


def test_the_transformer(monkeypatch):
    x, ints = sf.alloc(1), sf.alloc(1, sf.int32)
    linear = dict(x=x, w=x, bias=ints, out=x, inputs=128, outputs=128, X=3, W=-1, OUT=3)
    launches = [*(("linear", 1, {**linear, "THEN": then}) for then in ("store", "gelu", "add")),
                ("layer_norm", 1, dict(x=x, gain=x, bias=x, out=x, WIDTH=128, X=4, GAIN=1, OUT=3)),
                ("attention", 1, dict(qkv=x, out=x, TOKENS=64, HEAD=32, QKV=3)),
                ("copy", 1, dict(x=x, out=x, SIZE=128)),
                ("argmax", 1, dict(x=x, out=ints, WIDTH=256))]
    path = ROOT / "examples/transformer/layers.sfk"
    assert_same(path, path.read_text(), launches, monkeypatch)


def test_a_column_counts_characters(tmp_path, monkeypatch):
    source = "import sf\n@sf.jit\ndef k(x):\n    label = 'größe'; x[0] = x[1] * 0.5\n"
    (tmp_path / "k.sfk").write_text(source, "utf-8")
    assert_same(tmp_path / "k.sfk", source, [("k", 1, {"x": sf.alloc(2)})], monkeypatch)


def test_each_name_of_the_repl_is_here_with_the_same_parameters():
    listing = subprocess.check_output([BUILD / "bin/sfjit-repl"], input=":help sf\n", text=True)
    entries = re.findall(r"sf\.(\w+)(?:\((.+)\))?", listing)
    assert len(entries) > 50
    for name, parameters in entries:
        assert name in sf.__all__
        if parameters and not parameters.startswith("*"):
            expected = [each.split("=")[0] for each in parameters.split(", ")]
            assert list(inspect.signature(getattr(sf, name)).parameters)[:len(expected)] == expected

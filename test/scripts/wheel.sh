#!/usr/bin/env bash
# Packs the build as a wheel, and uses that from a fresh virtual environment outside the checkout.
# Before that, it tries an editable install there.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
/usr/bin/python3 -m venv --system-site-packages "$work/venv"
"$work/venv/bin/pip" wheel -q --no-index --no-deps --config-settings build-dir="$SFJIT_BUILD" -w "$work" .
"$work/venv/bin/pip" install -q --no-index --config-settings build-dir="$SFJIT_BUILD" -e .
(cd "$work" && venv/bin/python -c "import os, sfjit; assert os.path.realpath(sfjit.__file__).startswith('$OLDPWD')")
"$work/venv/bin/pip" uninstall -qy sfjit
cp -r examples/digits examples/transformer "$work"
cd "$work"
venv/bin/pip install -q --no-index sfjit-*.whl

if readelf -d venv/lib/*/site-packages/sfjit/*.so* | grep RUNPATH; then exit 1; fi
venv/bin/python transformer/demo.py
venv/bin/sfjit-convert digits/digits.onnx --samples digits/images.npy -o digits.sfp
venv/bin/python - <<'END'
import importlib.metadata, pathlib, sys
import sfjit as sf

package = pathlib.Path(sf.__file__).parent
loaded = {line.split()[-1] for line in open("/proc/self/maps") if "libsfjit" in line}
assert package.is_relative_to(sys.prefix) and loaded == {str(package / "libsfjit.so.0")}, loaded
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert importlib.metadata.version("sfjit") == sf.__version__
sf.write("x.npy", sf.upload([0.5]))
END

#!/usr/bin/env bash
# Installs into a scratch prefix, and uses the library from there as an application would.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$SFJIT_BUILD" --prefix "$work/prefix" >/dev/null
cp -r examples test/scripts/other_llvm.py "$work"
cd "$work"
library=$(find "$work/prefix" -name libsfjit.so.0)
export PKG_CONFIG_PATH=$(dirname "$library")/pkgconfig

echo "find_package:"
cmake -S examples/cpp -B cpp -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build cpp >/dev/null
cpp/host

echo "pkg-config:"
cc -std=c99 -pedantic -Wall -Werror examples/c/host.c $(pkg-config --cflags --libs sfjit) -o host
LD_LIBRARY_PATH=$(dirname "$library") ./host

echo "the installed tool:"
prefix/bin/sfjit --version

echo "nothing of LLVM or Clang is exported or needed:"
if nm -D "$library" | grep -E 'llvm|LLVM|[0-9_]clang|__jit_debug'; then exit 1; fi
if readelf -d "$library" | grep -iE 'NEEDED.*(llvm|clang)'; then exit 1; fi

echo "beside another LLVM:"
for order in first last; do
  /usr/bin/python3 other_llvm.py "$library" $order
done

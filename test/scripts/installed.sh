#!/usr/bin/env bash
# Installs into a scratch prefix as the package does, and uses the library from there as an application would.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$SFJIT_BUILD" --strip --prefix "$work/prefix" >/dev/null
cp -r examples test/scripts/other_llvm.py "$work"
cd "$work"
library=$(find "$work/prefix" -name libsfjit.so.0)
export PKG_CONFIG_PATH=$(dirname "$library")/pkgconfig

echo "find_package:"
cmake -S examples/cpp -B cpp -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build cpp >/dev/null
cpp/host

echo "a C project with a C++ subproject:"
mkdir -p mixed/part
echo 'project(part CXX)' >mixed/part/CMakeLists.txt
cat >mixed/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(mixed C)
add_subdirectory(part)
find_package(sfjit REQUIRED)
add_executable(host ../examples/c/host.c)
target_link_libraries(host PRIVATE sfjit::sfjit)
END
cmake -S mixed -B mixed/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build mixed/build >/dev/null
mixed/build/host

echo "pkg-config:"
cc -std=c99 -pedantic -Wall -Werror examples/c/host.c $(pkg-config --cflags --libs sfjit) -o host
LD_LIBRARY_PATH=$(dirname "$library") ./host

echo "a kernel ahead of time, which is compiled again when an import changes:"
mv examples/digits "my digits"
sed -i 's/^PIXELS, HIDDEN, DIGITS = .*/from sizes import PIXELS, HIDDEN, DIGITS/' "my digits/classify.sfk"
echo 'from inner import PIXELS, HIDDEN, DIGITS' >"my digits/sizes.sfk"
for generator in Ninja "Unix Makefiles"; do
  echo 'PIXELS, HIDDEN, DIGITS = 64, 32, 9' >"my digits/inner.sfk"
  cmake -S "my digits" -B "$generator" -G "$generator" -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
  cmake --build "$generator" >/dev/null
  [[ $("$generator/digits" "my digits") != 753* ]]
  [[ $(cmake --build "$generator") != *Compiling* ]]
  sed -i s/9/10/ "my digits/inner.sfk"
  cmake --build "$generator" >/dev/null
  [[ $("$generator/digits" "my digits") == "753 of 797 right"* ]]
  if readelf -d "$generator/digits" | grep NEEDED | grep -v libc.so; then exit 1; fi
done

echo "a pipeline from its file and from its library, with the same bytes:"
cmake -S examples/audio -B audio -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build audio >/dev/null
audio/stream audio/chain.sfp <examples/audio/tones.wav
cat sound.raw spectrum.raw >from_file
rm sound.raw spectrum.raw
audio/stream_aot <examples/audio/tones.wav
[[ -s from_file ]]
cat sound.raw spectrum.raw | cmp from_file
if readelf -d audio/stream_aot | grep NEEDED | grep -v libc.so; then exit 1; fi

echo "the installed tool:"
prefix/bin/sfjit --version

echo "it uses the public API alone:"
if nm -D prefix/bin/sfjit | grep SFJIT_PRIVATE; then exit 1; fi

echo "gdb can find generated code:"
[[ $(nm "$library" | grep -cE ' __jit_debug_(descriptor|register_code)$') == 2 ]]

if [[ -e /etc/debian_version ]]; then
  echo "the notices:"
  for name in llvm clang boost cli11 dlpack fmt xxhash json; do
    grep -qi copyright prefix/share/doc/sfjit/notices/*$name*
  done
fi

echo "nothing of LLVM or Clang is exported or needed:"
if nm -D "$library" | grep -E 'llvm|LLVM|[0-9_]clang|__jit_debug'; then exit 1; fi
if readelf -d "$library" | grep -iE 'NEEDED.*(llvm|clang)'; then exit 1; fi

echo "beside another LLVM:"
for order in first last; do
  /usr/bin/python3 other_llvm.py "$library" $order
done

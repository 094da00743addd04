#!/usr/bin/env bash
# Checks the rules of docs/architecture.md on which folder may include what.
cd "$(dirname "$0")/../.." || exit
status=0

forbid() {
  if grep -rnE "^#include [<\"]($1)" "${@:3}"; then
    echo "error: $2" >&2
    status=1
  fi
}

forbid '[a-zA-Z0-9_-]+/' "a public header includes only its own kind and the standard library" \
  <(grep -rh '^#include' include | grep -v '"sfjit/')
forbid 'jit/|runtime/|tools/' "src/ uses nothing from jit/, runtime/ or tools/" src
forbid 'ir/|trace/|lang/|interp/|analysis/|emit/|runtime/|tools/' "jit/ knows nothing of the IR" jit
forbid 'tools/' "the library uses nothing from tools/" runtime
forbid 'llvm|clang' "only jit/ sees LLVM" include src runtime tools test examples
forbid 'interp/' "generated code shares nothing with the oracle" src/emit src/analysis runtime/helpers
forbid 'support/wrapping|number/|emit/' "the oracle shares no arithmetic" src/interp
exit $status

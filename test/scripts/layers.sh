#!/usr/bin/env bash
# Checks the rules of docs/architecture.md on which folder may include what.
cd "$(dirname "$0")/../.." || exit
status=0

forbid() {
  if grep -rnP "^#include [<\"]($1)" "${@:3}"; then
    echo "error: $2" >&2
    status=1
  fi
}

forbid '[a-zA-Z0-9_-]+/' "a public header includes only its own kind and the standard library" \
  <(grep -rh '^#include' include | grep -v '"sfjit/')
forbid 'jit/|runtime/(?!builtins/(abi|cycles).hpp)|tools/' "src/ knows only the ABI of what it compiles for" src
forbid 'analysis/|passes/|emit/' "the loop IR knows nothing of its passes" src/loops
forbid 'passes/|emit/' "an analysis changes nothing" src/analysis
forbid 'emit/' "the passes know nothing of C" src/passes
forbid 'passes/' "the writers of C decide nothing" src/emit
forbid '(?!runtime/builtins/)\w+/' "generated code needs nothing but runtime/builtins" runtime/builtins
forbid '(?!runtime/|std(def|int)\.h|immintrin\.h|arm_neon\.h)' "the helpers need no system header" \
  --exclude='exports.*' runtime/builtins
forbid 'ir/|trace/|lang/|interp/|domains/|analysis/|loops/|passes/|emit/|runtime/|tools/' "jit/ knows nothing of the IR" jit
forbid 'tools/' "the library uses nothing from tools/" runtime
forbid 'runtime/(api|library|reports|pipeline)/' "a launch knows nothing of what is built on it" runtime/launch
forbid 'runtime/(api|library|reports)/' "a pipeline knows nothing of the API or of the reports" runtime/pipeline
forbid '(?!fmt/|boost/|sys/|files/(text|new_file))\w+/' "the plumbing knows nothing of sfjit" files/{text,new_file}.*
forbid '(?!sfjit/|files/|fmt/|boost/|sys/)\w+/' "the readers and writers use the public API alone" files
forbid 'files/(?!text|new_file)' "libsndfile and libzip stay out of the library" src jit runtime
forbid '(?!sfjit/|files/|tools/(cli|common)/|fmt/|boost/|sys/|CLI/|nlohmann/)\w+/' \
  "sfjit and the example driver use the public API alone" tools/cli tools/common
# runtime/api/dlpack.hpp has DLPack's own declarations, and nothing of sfjit.
forbid '(?!sfjit/|python/|files/|runtime/api/dlpack.hpp|fmt/|boost/|pybind11/)\w+/' \
  "the Python binding uses the public API alone" python/binding
forbid 'lang/' "the builder is for every front end" src/trace
forbid 'llvm|clang' "only jit/ sees LLVM" include src runtime python tools test examples
forbid 'analysis/|loops/|passes/|emit/' "a proof shares nothing with the JIT's analyses" src/domains
forbid 'interp/|domains/' "generated code shares nothing with the oracle" src/{analysis,emit,loops,passes}
forbid 'support/wrapping|number/|loops/|passes/|emit/|runtime/' "the oracle shares no arithmetic" src/interp
exit $status

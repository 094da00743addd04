find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)
find_program(SFJIT_PYTHON python3 HINTS /usr/bin REQUIRED)
find_program(SFJIT_FILECHECK FileCheck HINTS ${SFJIT_LLVM_PROGRAMS} REQUIRED)

file(GLOB_RECURSE suites CONFIGURE_DEPENDS *_test.cpp)
add_executable(sfjit-tests support/main.cpp support/harness.cpp support/samples.cpp
  parsers/parsers.cpp ${suites})
target_link_libraries(sfjit-tests PRIVATE sfjit_fuzz Boost::unit_test_framework nlohmann_json::nlohmann_json)
target_compile_definitions(sfjit-tests PRIVATE BOOST_TEST_DYN_LINK SFJIT_FILECHECK="${SFJIT_FILECHECK}")
# Boost.Test's macros use __COUNTER__. The tests themselves need not be fast.
target_compile_options(sfjit-tests PRIVATE -O1 $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
sfjit_precompile_headers(sfjit-tests <boost/test/unit_test.hpp>)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
sfjit_calls_generated_code(sfjit-tests jit/cache_test.cpp)
add_dependencies(sfjit-tests sfjit_cli_main sfjit_repl_main sfjit_fuzz_main sfjit_failing_writes)

add_library(sfjit_failing_writes MODULE support/failing_writes.cpp)
add_executable(sfjit-planted planted/main.cpp planted/bugs.cpp planted/unsound_graphs.cpp
  planted/unsound_rules.cpp)
target_link_libraries(sfjit-planted PRIVATE sfjit_fuzz)
add_executable(sfjit-conformance conformance/on_boards.cpp)
target_link_libraries(sfjit-conformance PRIVATE sfjit_common nlohmann_json::nlohmann_json)
add_executable(sfjit-parser-fuzzer EXCLUDE_FROM_ALL parsers/fuzzer.cpp parsers/parsers.cpp)
target_link_libraries(sfjit-parser-fuzzer PRIVATE sfjit_fuzz)
target_link_options(sfjit-parser-fuzzer PRIVATE -fsanitize=fuzzer)

# Under qemu, the tests start the scripts that the toolchain has written.
set(programs ${PROJECT_BINARY_DIR})
set(programs_python ${SFJIT_PYTHON})
set(slowdown 1)
if(CMAKE_CROSSCOMPILING)
  set(programs ${PROJECT_BINARY_DIR}/emulated)
  set(programs_python ${programs}/bin/python3)
  set(slowdown 10)
endif()
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)

# Every test runs from the top of the source tree, and leaves the user's own cache alone.
function(sfjit_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  math(EXPR timeout "600 * ${slowdown}")
  set_tests_properties(${name} PROPERTIES TIMEOUT ${timeout}
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${programs}/bin)
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    SFJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache
    SFJIT_BUILD=${programs}
    SFJIT_EMULATOR=${emulator}
    PYTHONDONTWRITEBYTECODE=1
    PYTHONPATH=${PROJECT_BINARY_DIR}/python
    LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp)
endfunction()

# The file lang/errors_test.cpp holds the suite lang_errors.
foreach(file IN LISTS suites)
  file(RELATIVE_PATH suite ${CMAKE_CURRENT_SOURCE_DIR} ${file})
  string(REGEX REPLACE "(.*)/(.*)_test.cpp" "\\1_\\2" suite ${suite})
  sfjit_add_test(${suite} sfjit-tests --run_test=${suite})
endforeach()

# The narrower vectors have code of their own. With UBSan's checks, a long kernel is slow to compile.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(lower_levels x86-64 x86-64-v3)
endif()
foreach(cpu IN LISTS lower_levels)
  sfjit_add_test(arithmetic_on_${cpu} ${CMAKE_COMMAND} -E env SFJIT_CPU=${cpu}
    $<TARGET_FILE:sfjit-tests> --run_test=number_arithmetic,runtime_semantics,runtime_wide)
  sfjit_add_test(fuzz_on_${cpu} ${CMAKE_COMMAND} -E env SFJIT_CPU=${cpu}
    $<TARGET_FILE:sfjit_fuzz_main> --seed 2 --count 100 --jobs 1 --timeout 300
    --out ${PROJECT_BINARY_DIR}/findings)
  set_tests_properties(arithmetic_on_${cpu} fuzz_on_${cpu} PROPERTIES SKIP_REGULAR_EXPRESSION "host cannot run")
endforeach()

add_subdirectory(hosts)

function(sfjit_add_host name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE sfjit::sfjit)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

function(sfjit_add_example name source)
  sfjit_add_host(${name} ${source})
  sfjit_add_test(${name} ${name})
endfunction()

sfjit_add_example(example_cpp ../examples/cpp/host.cpp)
sfjit_add_example(example_c ../examples/c/host.c)
sfjit_add_example(example_real_time ../examples/c/real_time.c)
sfjit_add_example(released_cpp released/host.cpp)
sfjit_add_example(released_c released/host.c)
target_include_directories(released_c BEFORE PRIVATE released/include)

sfjit_add_test(example_digits ${SFJIT_PYTHON} examples/digits/demo.py ${programs}/bin/sfjit)
set_tests_properties(example_digits PROPERTIES
  PASS_REGULAR_EXPRESSION "\"miss\".*\"disk\".*753 of 797 right")
if(NOT CMAKE_CROSSCOMPILING AND NOT SFJIT_SANITIZE)
  add_subdirectory(../examples/digits digits)
endif()
sfjit_add_host(example_stream ../examples/audio/stream.c)
sfjit_add_test(example_audio ${SFJIT_PYTHON} test/scripts/audio_test.py)
sfjit_add_test(example_q15 ${SFJIT_PYTHON} test/scripts/q15_test.py)
sfjit_add_test(repl_terminal ${SFJIT_PYTHON} test/scripts/terminal_test.py)
sfjit_add_test(repl_transcripts ${SFJIT_PYTHON} test/scripts/documents.py test/transcripts)
sfjit_add_test(like_python ${SFJIT_PYTHON} test/scripts/python_test.py)
sfjit_add_test(planted_bugs sfjit-planted bound-off-by-one tail-stores-whole-vector reordered-sum)
sfjit_add_test(planted_rules sfjit-planted sum-off-by-one store-is-certain gather-reads-one
  shift-is-exact each-call-is-the-first)
sfjit_add_test(fuzz_feedback sfjit_fuzz_main --feedback --seed 2 --count 200 --jobs 1 --timeout 300)
sfjit_add_test(fuzz_pipelines sfjit_fuzz_main --pipelines --seed 2 --count 30 --jobs 1 --timeout 300)
sfjit_add_test(fuzz_proofs sfjit_fuzz_main --proofs --seed 2 --count 150 --jobs 1 --timeout 300
  --out ${PROJECT_BINARY_DIR}/findings)
foreach(core cortex-m4 cortex-m55)
  sfjit_add_test(fuzz_on_${core} sfjit_fuzz_main --target ${core} --seed 2 --count 60 --jobs 1 --timeout 300
    --out ${PROJECT_BINARY_DIR}/findings)
  sfjit_add_test(fuzz_pipelines_on_${core} sfjit_fuzz_main --pipelines --target ${core} --seed 2 --count 10
    --jobs 1 --timeout 300)
endforeach()

# A host that was built without the sanitizers cannot load a library that was built with them.
if(NOT SFJIT_SANITIZE)
  sfjit_add_test(example_python ${programs_python} examples/python/host.py $<TARGET_FILE:sfjit>)
  sfjit_add_test(installed_library test/scripts/installed.sh)
endif()

if(SFJIT_BUILD_PYTHON)
  file(GLOB files CONFIGURE_DEPENDS python/test_*.py)
  foreach(file IN LISTS files)
    string(REGEX REPLACE ".*/test_(.*).py" "python_\\1" name ${file})
    sfjit_add_test(${name} ${programs_python} -m pytest -q ${file})
  endforeach()
  sfjit_add_test(installed_wheel test/scripts/wheel.sh)
  sfjit_add_test(documents ${SFJIT_PYTHON} test/scripts/documents.py README.md docs examples)
  sfjit_add_test(example_converted_digits ${programs_python} examples/digits/convert.py)
  set_tests_properties(example_converted_digits PROPERTIES PASS_REGULAR_EXPRESSION "754 of 797 right")
  sfjit_add_test(example_transformer ${programs_python} examples/transformer/demo.py)
  set_tests_properties(example_transformer PROPERTIES
    PASS_REGULAR_EXPRESSION "64 of 64 words agree")
endif()

if(CMAKE_CROSSCOMPILING)
  # These build programs with this machine's own compilers.
  set(left_out documents fuzz_pipelines installed_library installed_wheel python_firmware python_libraries)
  # The sysroot has no onnx package.
  list(APPEND left_out example_converted_digits python_onnx python_onnx_errors python_onnx_nodes)
  # Under emulation, these would count a slow kernel as hung.
  list(APPEND left_out planted_bugs planted_rules)
  # qemu counts its own memory as the program's, and fails where the child of a fork starts a thread.
  list(APPEND left_out python_processes)
  set_tests_properties(${left_out} PROPERTIES DISABLED ON)
endif()

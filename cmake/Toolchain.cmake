# Language level, warnings and sanitizers, and ccache and lld where they are installed.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 99)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  find_program(SFJIT_CCACHE ccache)
  if(SFJIT_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${SFJIT_CCACHE})
  endif()
endif()

# The dot and the gathers are part of every kernel's speed, so no build type still optimises.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)
endif()

# A fused multiply-add would make host floats, and so literals, differ between processors.
add_compile_options(-ffp-contract=off)

add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers
  $<$<BOOL:${SFJIT_WERROR}>:-Werror>)

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld SFJIT_HAS_LLD)
if(SFJIT_HAS_LLD)
  add_link_options(-fuse-ld=lld)
endif()

if(SFJIT_SANITIZE)
  add_compile_options(-fsanitize=${SFJIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SFJIT_SANITIZE})
endif()

# Most of a file's time, in the compiler and in clang-tidy, would go to parsing these again.
function(sfjit_precompile_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <numeric> <optional>
    <ranges> <set> <span> <string> <unordered_map> <unordered_set> <variant> <vector>
    <fmt/format.h> ${ARGN})
  # With a timestamp in it, ccache would never find a file that uses it.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

# For sources that call generated code. UBSan's check of indirect calls reads the bytes before the
# callee, and there may be no page there.
function(sfjit_calls_generated_code target source)
  if(SFJIT_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target}
      PROPERTIES COMPILE_OPTIONS -fno-sanitize=function SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

cmake_minimum_required(VERSION 3.25)
project(sfjit
  VERSION 0.1.0
  DESCRIPTION "An exact JIT for sf16 (saturating Q1.15) kernels"
  LANGUAGES C CXX)

option(SFJIT_BUILD_TOOLS "Build sfjit, sfjit-repl, sfjit-fuzz and sfjit-bench" ${PROJECT_IS_TOP_LEVEL})
option(SFJIT_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(SFJIT_BUILD_PYTHON "Build the Python package" OFF)
option(SFJIT_WERROR "Treat warnings as errors" OFF)
set(SFJIT_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64")
  message(FATAL_ERROR "sfjit runs on Linux only, on x86-64 or AArch64")
endif()

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/AddKernel.cmake)
include(cmake/EmbedText.cmake)
include(cmake/Notices.cmake)

add_library(sfjit SHARED)
add_library(sfjit::sfjit ALIAS sfjit)
set_target_properties(sfjit PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
# CMake refuses a C++ feature in a folder that has not enabled C++, once any other folder has.
target_compile_features(sfjit INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
target_include_directories(sfjit PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The library is never unloaded, since pool threads and thread-local blocks may outlive a dlclose.
target_link_options(sfjit PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
  LINKER:--build-id=sha1 # for the shortcuts of jit/jit.hpp
  LINKER:--exclude-libs=ALL LINKER:--gc-sections LINKER:-Bsymbolic-functions LINKER:-z,nodelete)

# What a tool that keeps to the public API compiles with.
add_library(sfjit_public INTERFACE)
target_include_directories(sfjit_public INTERFACE . include)
target_compile_definitions(sfjit_public INTERFACE SFJIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(sfjit_public INTERFACE Boost::headers fmt::fmt Threads::Threads)

# What the library's own parts, the other tools and the tests compile with.
add_library(sfjit_internals INTERFACE)
target_include_directories(sfjit_internals INTERFACE src)
target_link_libraries(sfjit_internals INTERFACE sfjit_public sfjit_text)
target_link_libraries(sfjit PRIVATE sfjit_internals)
sfjit_precompile_headers(sfjit <ir/ir.hpp>)

add_subdirectory(files)
add_subdirectory(src)
add_subdirectory(jit)
add_subdirectory(runtime)
if(SFJIT_BUILD_TOOLS OR SFJIT_BUILD_TESTS)
  add_subdirectory(tools)
endif()
if(SFJIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SFJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
include(cmake/Packaging.cmake)

find_package(CLI11 CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SFJIT_EDIT REQUIRED IMPORTED_TARGET libedit)

# Each folder is a library, which the tests link too, and a main.cpp that only calls it.
function(sfjit_add_tool folder program)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  add_library(sfjit_${folder} STATIC ${sources})
  target_link_libraries(sfjit_${folder} PUBLIC sfjit sfjit_public sfjit_text ${ARGN})
  if(NOT program)
    return()
  endif()
  add_executable(sfjit_${folder}_main ${folder}/main.cpp)
  target_link_libraries(sfjit_${folder}_main PRIVATE sfjit_${folder} CLI11::CLI11)
  set_target_properties(sfjit_${folder}_main PROPERTIES
    OUTPUT_NAME ${program}
    INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
endfunction()

# These two keep to the public API.
sfjit_add_tool(common "" sfjit_files ${CMAKE_DL_LIBS})
file(GLOB board ../examples/firmware/board/*)
sfjit_embed_files(sfjit_common board.inc ${board} common/firmware/runner.c)
sfjit_add_tool(cli sfjit sfjit_common nlohmann_json::nlohmann_json)

sfjit_add_tool(fuzz sfjit-fuzz sfjit_common sfjit_internals nlohmann_json::nlohmann_json)
sfjit_add_tool(repl sfjit-repl sfjit_common sfjit_internals PkgConfig::SFJIT_EDIT)
foreach(folder common cli fuzz repl)
  sfjit_precompile_headers(sfjit_${folder})
endforeach()
# A user's build runs these: one to record a pipeline, and one in sfjit_add_kernel.
foreach(tool repl cli)
  add_executable(sfjit::${tool} ALIAS sfjit_${tool}_main)
  set_target_properties(sfjit_${tool}_main PROPERTIES EXPORT_NAME ${tool})
  install(TARGETS sfjit_${tool}_main EXPORT sfjit)
endforeach()
install(TARGETS sfjit_fuzz_main)

# The peers are built for this machine's processor, so the benchmark is not installed.
sfjit_add_tool(bench sfjit-bench sfjit_common sfjit_internals nlohmann_json::nlohmann_json)
set(peer_options -O3 -ffp-contract=on)
if(NOT CMAKE_CROSSCOMPILING)
  list(APPEND peer_options $<IF:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>,-mcpu=native,-march=native>)
endif()
set_source_files_properties(bench/peers_plain.cpp bench/peers_applications.cpp
  bench/peers_avx2.cpp PROPERTIES COMPILE_OPTIONS "${peer_options}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_property(SOURCE bench/peers_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2)
else()
  set_property(SOURCE bench/peers_avx2.cpp PROPERTY HEADER_FILE_ONLY ON)
endif()
sfjit_embed_text(sfjit_bench kernels.inc bench/kernels.sfk bench/applications.sfk)
target_compile_definitions(sfjit_bench PRIVATE SFJIT_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
add_subdirectory(bench/arm)

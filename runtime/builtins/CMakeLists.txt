# The helpers are built twice for an instruction set: into libsfjit for the JIT, if the processor is
# of that family, and by Clang into an archive, which ahead-of-time libraries take from libsfjit.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(embedder ${PROJECT_SOURCE_DIR}/runtime/library/helper_archives.cpp)
if(SFJIT_WERROR)
  set(werror -Werror)
endif()
# Aligned, so that their speed does not depend on where a linker puts them.
set(options -O3 -falign-functions=64 -fwrapv -fvisibility=hidden -Wno-psabi)

foreach(tool clang++ llvm-ar llvm-objcopy)
  find_program(SFJIT_${tool} ${tool} HINTS ${SFJIT_LLVM_PROGRAMS} REQUIRED)
endforeach()

# An archive's symbols carry a hash of the helpers, so that libraries of two releases link together.
file(GLOB_RECURSE all_files CONFIGURE_DEPENDS *.cpp *.hpp *.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${all_files})
set(version "")
foreach(file IN LISTS all_files)
  file(READ ${file} text)
  string(SHA256 version "${version}${text}")
endforeach()
string(SUBSTRING ${version} 0 8 version)

function(sfjit_archive_helpers isa)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${isa})
  set(objects "")
  foreach(source IN LISTS arg_SOURCES ITEMS library/launch.cpp)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${isa}/${stem}.o)
    list(APPEND objects ${object})
    add_custom_command(OUTPUT ${object} DEPENDS ${all_files} VERBATIM
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${SFJIT_clang++} -std=c++20 ${arg_OPTIONS}
        -ffreestanding -fbuiltin -nostdlibinc -fno-exceptions -fno-rtti -fno-stack-protector
        -ffunction-sections -fstack-size-section -fno-addrsig
        -Wall -Wextra -Wno-missing-field-initializers ${werror}
        -I${PROJECT_SOURCE_DIR} -DSFJIT_ISA=${isa}_${version}
        "-DSF_HELPER_PREFIX=\"sfjit_${isa}_${version}_\"" -c ${source} -o ${object})
  endforeach()
  # Weak symbols let a program take the whole of several libraries.
  add_custom_command(OUTPUT ${isa}.a DEPENDS ${objects} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -f ${isa}.a
    COMMAND ${SFJIT_llvm-ar} qcD ${isa}.a ${objects}
    COMMAND ${SFJIT_llvm-objcopy} --weaken ${isa}.a)
  set_property(SOURCE ${embedder} APPEND PROPERTY OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${isa}.a)
endfunction()

function(sfjit_add_helpers isa processor)
  if(processor STREQUAL CMAKE_SYSTEM_PROCESSOR)
    add_library(sfjit_helpers_${isa} OBJECT ${sources})
    target_compile_definitions(sfjit_helpers_${isa} PRIVATE SFJIT_ISA=${isa})
    target_compile_options(sfjit_helpers_${isa} PRIVATE ${options} ${ARGN})
    target_link_libraries(sfjit_helpers_${isa} PRIVATE sfjit_internals)
    target_link_libraries(sfjit PRIVATE sfjit_helpers_${isa})
  endif()

  # A linker drops a program's CET or BTI marking if any one object lacks it.
  set(marking -fcf-protection=full)
  if(processor STREQUAL aarch64)
    set(marking -mbranch-protection=standard)
  endif()
  list(FILTER sources EXCLUDE REGEX "/exports.cpp$")
  sfjit_archive_helpers(${isa} SOURCES ${sources} OPTIONS --target=${processor}-linux-gnu
    ${options} ${marking} ${ARGN} -fPIC -fasynchronous-unwind-tables)
endfunction()

sfjit_add_helpers(sse2 x86_64 -march=x86-64)
sfjit_add_helpers(avx2 x86_64 -march=x86-64 -mavx2)
sfjit_add_helpers(avx512 x86_64 -march=x86-64 -mavx512bw -mavx512vl -mprefer-vector-width=512)
sfjit_add_helpers(neon aarch64 -march=armv8-a)
sfjit_archive_helpers(thumb SOURCES check_box.cpp cortex_m/scalar.cpp OPTIONS
  --target=thumbv7em-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft -meabi gnu -O2 -fno-unroll-loops
  -fwrapv -fomit-frame-pointer -fno-unwind-tables -fvisibility=hidden)

add_library(sfjit_helper_archives OBJECT ${embedder})
target_compile_definitions(sfjit_helper_archives PRIVATE
  SFJIT_HELPER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" SFJIT_HELPER_VERSION="${version}")
target_link_libraries(sfjit_helper_archives PRIVATE sfjit_internals)
target_link_libraries(sfjit PRIVATE sfjit_helper_archives)

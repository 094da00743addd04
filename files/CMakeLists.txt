# Plumbing that knows nothing of sfjit. The library and each tool link a copy of their own.
set(plumbing new_file.cpp text.cpp)
add_library(sfjit_text STATIC ${plumbing})
target_link_libraries(sfjit_text PRIVATE sfjit_public)

# The readers and writers of buffers are for the tools and Python, and stay out of libsfjit.
if(NOT (SFJIT_BUILD_TOOLS OR SFJIT_BUILD_TESTS OR SFJIT_BUILD_PYTHON))
  return()
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(SFJIT_SNDFILE REQUIRED IMPORTED_TARGET GLOBAL sndfile)
pkg_check_modules(SFJIT_ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${plumbing})
add_library(sfjit_files STATIC ${sources})
target_link_libraries(sfjit_files PUBLIC
  sfjit sfjit_public sfjit_text PkgConfig::SFJIT_SNDFILE PkgConfig::SFJIT_ZIP)
sfjit_precompile_headers(sfjit_files)

# The package, which is importable from python/ in the build folder. The wheel is the component `python`.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_path(SFJIT_PYBIND11_INCLUDE_DIR pybind11/pybind11.h REQUIRED)
set(package ${PROJECT_BINARY_DIR}/python/sfjit)

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
file(GLOB_RECURSE old_links ${package}/*.py ${package}/*.pyi)
file(REMOVE ${package}/py.typed ${old_links})
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  sfjit/*.py sfjit/*.pyi sfjit/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
  install(FILES ${module} DESTINATION ${folder} ${in_wheel})
endforeach()

configure_file(sfjit-convert.in ${PROJECT_BINARY_DIR}/bin/sfjit-convert @ONLY
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(core|files).cpp$")
add_library(sfjit_binding STATIC ${sources})
target_include_directories(sfjit_binding SYSTEM PUBLIC ${SFJIT_PYBIND11_INCLUDE_DIR})
target_link_libraries(sfjit_binding PUBLIC sfjit_files Python::Module)
target_compile_options(sfjit_binding PUBLIC -fvisibility=hidden)
sfjit_precompile_headers(sfjit_binding <pybind11/pybind11.h> <pybind11/stl.h>)

add_custom_target(sfjit_python)
foreach(name core files)
  Python_add_library(sfjit_python_${name} MODULE WITH_SOABI binding/${name}.cpp)
  target_link_libraries(sfjit_python_${name} PRIVATE sfjit_binding)
  target_link_options(sfjit_python_${name} PRIVATE LINKER:--as-needed LINKER:--exclude-libs=ALL)
  # A RUNPATH would hide the interpreter's own RPATH. Under conda, the system's older libstdc++ would
  # then be loaded, and Numba could no longer be imported.
  target_link_options(sfjit_python_${name} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(sfjit_python_${name} PROPERTIES
    OUTPUT_NAME _${name} LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
  add_dependencies(sfjit_python sfjit_python_${name})
endforeach()

install(TARGETS sfjit_python_core sfjit_python_files DESTINATION sfjit ${in_wheel})
install(TARGETS sfjit LIBRARY DESTINATION sfjit ${in_wheel} NAMELINK_SKIP)
# Its other dependencies are on every system.
install(IMPORTED_RUNTIME_ARTIFACTS fmt::fmt LIBRARY DESTINATION sfjit ${in_wheel})
sfjit_install_notices(sfjit/notices FOR pybind11-dev WITH ${in_wheel})

# The toolchain of the preset `arm64`: this machine's Clang, the sysroot that `tools/dev cross` makes, and qemu.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
cmake_path(SET CMAKE_SYSROOT NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build-arm64/sysroot)
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()

# Tests start programs by name, and the kernel need not know how to run these. So each has a script
# in emulated/bin. A plain processor is much faster to emulate than qemu's default.
set(libraries ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(CMAKE_CROSSCOMPILING_EMULATOR /usr/bin/qemu-aarch64 -cpu cortex-a72 -L ${CMAKE_SYSROOT}
  -E LD_LIBRARY_PATH=${libraries}/blas:${libraries}/lapack)
cmake_path(GET CMAKE_SYSROOT PARENT_PATH build)
function(sfjit_write_script name command)
  file(WRITE ${build}/emulated/bin/${name} "#!/bin/sh\nexec ${command} \"$@\"\n")
  file(CHMOD ${build}/emulated/bin/${name} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endfunction()
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
foreach(program bin/sfjit bin/sfjit-bench bin/sfjit-fuzz bin/sfjit-repl bin/example_stream
                sysroot/usr/bin/python3)
  cmake_path(GET program FILENAME name)
  sfjit_write_script(${name} "'${emulator}' -0 \"$0\" '${build}/${program}'")
endforeach()
sfjit_write_script(cc "clang-22 --target=aarch64-linux-gnu '--sysroot=${CMAKE_SYSROOT}' -fuse-ld=lld -Qunused-arguments")
file(WRITE ${build}/emulated/pyvenv.cfg "home = ${CMAKE_SYSROOT}/usr/bin\ninclude-system-site-packages = true\n")
file(CREATE_LINK ../lib ${build}/emulated/lib SYMBOLIC)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

# What the library needs. tools/dev names the Debian packages.
find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_path(SFJIT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(SFJIT_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_package(LLVM 22.1 CONFIG REQUIRED HINTS /usr/lib/llvm-22)
# LLVM's programs run on the building machine, even where its libraries are for another.
set(SFJIT_LLVM_PROGRAMS ${LLVM_TOOLS_BINARY_DIR})
if(CMAKE_CROSSCOMPILING)
  set(SFJIT_LLVM_PROGRAMS /usr/lib/llvm-${LLVM_VERSION_MAJOR}/bin)
endif()

# Static archives, so that LLVM can be hidden inside the library. Clang's go by path, because its
# imported targets would pull in the shared libLLVM.
llvm_map_components_to_libnames(SFJIT_LLVM_LIBRARIES
  OrcJIT OrcDebugging OrcTargetProcess Passes Object ObjCopy X86CodeGen X86Desc X86Info
  AArch64CodeGen AArch64Desc AArch64Info ARMCodeGen ARMDesc ARMInfo ARMAsmParser
  Coverage LTO Option
  FrontendDriver FrontendHLSL FrontendOpenMP Plugins WindowsDriver)
set(SFJIT_CLANG_LIBRARIES)
foreach(part CodeGen Frontend Driver Options Serialization Parse Sema APINotes AnalysisLifetimeSafety
             Analysis ASTMatchers Edit AST Lex Basic Support)
  find_library(SFJIT_CLANG_${part} libclang${part}.a PATHS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
  list(APPEND SFJIT_CLANG_LIBRARIES ${SFJIT_CLANG_${part}})
endforeach()
# Debian's LLVM names Polly, which is in another package; jit/frontend.cpp stands in for it.
set_target_properties(LLVMExtensions PROPERTIES INTERFACE_LINK_LIBRARIES LLVMSupport)
# It also names Z3, which nothing here uses, by a path that is wrong in a sysroot.
get_target_property(support_libraries LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER support_libraries EXCLUDE REGEX "libz3")
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${support_libraries}")

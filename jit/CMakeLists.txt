file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sfjit_jit OBJECT ${sources})
target_include_directories(sfjit_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(sfjit_jit PRIVATE sfjit_internals)
target_link_libraries(sfjit PRIVATE
  sfjit_jit "$<LINK_GROUP:RESCAN,${SFJIT_CLANG_LIBRARIES}>" ${SFJIT_LLVM_LIBRARIES})
target_link_options(sfjit PRIVATE LINKER:--as-needed)

# See memory_reserve.hpp.
foreach(allocator malloc calloc realloc _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnwmSt11align_val_tRKSt9nothrow_t)
  target_link_options(sfjit PRIVATE LINKER:--wrap=${allocator})
endforeach()

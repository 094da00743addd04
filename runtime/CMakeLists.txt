file(GLOB sources CONFIGURE_DEPENDS api/*.cpp launch/*.cpp reports/*.cpp)
target_sources(sfjit PRIVATE ${sources})
# A prepared launch must not be the first to call a function that the loader has yet to find.
target_link_options(sfjit PRIVATE LINKER:-z,now)

# The JIT compiles against this text, so it needs no file at run time.
sfjit_embed_text(sfjit sf16_builtins.inc builtins/portable.h builtins/helpers.h builtins/vectors.h)

file(GLOB helper_sources CONFIGURE_DEPENDS builtins/*.cpp)
function(sfjit_add_helpers isa)
  add_library(sfjit_helpers_${isa} OBJECT ${helper_sources})
  target_compile_definitions(sfjit_helpers_${isa} PRIVATE SFJIT_ISA=${isa})
  target_compile_options(sfjit_helpers_${isa} PRIVATE -O3 -fwrapv -fvisibility=hidden -Wno-psabi ${ARGN})
  target_link_libraries(sfjit_helpers_${isa} PRIVATE sfjit_internals)
  target_link_libraries(sfjit PRIVATE sfjit_helpers_${isa})
endfunction()
sfjit_add_helpers(sse2 -march=x86-64)
sfjit_add_helpers(avx2 -march=x86-64 -mavx2)
sfjit_add_helpers(avx512 -march=x86-64 -mavx512bw -mavx512vl -mprefer-vector-width=512)

sfjit_calls_generated_code(sfjit launch/executable.cpp)
if(SFJIT_SANITIZE MATCHES undefined)
  target_compile_definitions(sfjit PRIVATE SFJIT_CHECK_GENERATED_C)
endif()

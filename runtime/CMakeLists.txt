file(GLOB sources CONFIGURE_DEPENDS api/*.cpp launch/*.cpp library/*.cpp pipeline/*.cpp reports/*.cpp)
list(FILTER sources EXCLUDE REGEX "/helper_archives.cpp$")  # see builtins/CMakeLists.txt
target_sources(sfjit PRIVATE ${sources})
target_link_libraries(sfjit PRIVATE nlohmann_json::nlohmann_json)
# A prepared launch must not be the first to call a function that the loader has yet to find.
target_link_options(sfjit PRIVATE LINKER:-z,now)

# The JIT compiles against this text, so it needs no file at run time.
sfjit_embed_text(sfjit sf16_builtins.inc builtins/portable.h builtins/helpers.h builtins/vectors.h
  builtins/vectors_hosts.h builtins/vectors_x86.h builtins/vectors_neon.h builtins/vectors_dsp.h
  builtins/vectors_helium.h)
sfjit_embed_text(sfjit library_types.inc builtins/library/types.h)
sfjit_embed_text(sfjit library_launch.inc builtins/library/launch.h)
file(GLOB ready_made CONFIGURE_DEPENDS kernels/*.sfk)
sfjit_embed_files(sfjit ready_made.inc ${ready_made})

add_subdirectory(builtins)

sfjit_calls_generated_code(sfjit launch/executable.cpp)
if(SFJIT_SANITIZE MATCHES undefined)
  target_compile_definitions(sfjit PRIVATE SFJIT_CHECK_GENERATED_C)
endif()

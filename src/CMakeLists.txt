file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE on_loops CONFIGURE_DEPENDS analysis/*.cpp emit/*.cpp loops/*.cpp passes/*.cpp)
list(REMOVE_ITEM sources ${on_loops})
target_sources(sfjit PRIVATE ${sources})

# A target of their own, so that the loop IR is precompiled for these and unseen by the oracle.
add_library(sfjit_loops OBJECT ${on_loops})
target_link_libraries(sfjit_loops PRIVATE sfjit_internals)
sfjit_precompile_headers(sfjit_loops <loops/walk.hpp>)
target_link_libraries(sfjit PRIVATE sfjit_loops)

# See support/immortal_statics.cpp.
target_link_options(sfjit PRIVATE LINKER:--wrap=__cxa_atexit)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(sfjit PRIVATE ${sources})

# See support/immortal_statics.cpp.
target_link_options(sfjit PRIVATE LINKER:--wrap=__cxa_atexit)

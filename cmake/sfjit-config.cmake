# A firmware's platform has no shared libraries, and CMake would refuse to import libsfjit for it.
get_property(sfjit_has_shared_libraries GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS TRUE)
include(${CMAKE_CURRENT_LIST_DIR}/sfjit-targets.cmake)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS ${sfjit_has_shared_libraries})
unset(sfjit_has_shared_libraries)

include(${CMAKE_CURRENT_LIST_DIR}/AddKernel.cmake)

include(${CMAKE_CURRENT_LIST_DIR}/sfjit-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddKernel.cmake)

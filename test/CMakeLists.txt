add_executable(sfjit-planted planted/main.cpp)
target_link_libraries(sfjit-planted PRIVATE sfjit_fuzz)

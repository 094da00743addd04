# Builds against an installed sfjit, or with -DSFJIT_GIT_URL=... against one that it fetches.
cmake_minimum_required(VERSION 3.25)
project(sfjit_host LANGUAGES CXX)

if(SFJIT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(sfjit GIT_REPOSITORY ${SFJIT_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(sfjit)
else()
  find_package(sfjit REQUIRED)
endif()

add_executable(host host.cpp)
target_link_libraries(host PRIVATE sfjit::sfjit)

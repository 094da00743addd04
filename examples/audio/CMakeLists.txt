# The chain as two C programs: one opens its file with libsfjit, and one needs no sfjit to run.
cmake_minimum_required(VERSION 3.25)
project(audio C)
find_package(sfjit REQUIRED)

set(chain ${CMAKE_CURRENT_BINARY_DIR}/chain.sfp)
add_custom_command(OUTPUT ${chain} COMMAND sfjit::repl ${CMAKE_CURRENT_SOURCE_DIR}/record.sfk
  DEPENDS record.sfk chain.sfk biquad.sfk fft.sfk VERBATIM)

add_executable(stream stream.c)
target_link_libraries(stream PRIVATE sfjit::sfjit)

add_executable(stream_aot stream.c)
target_compile_definitions(stream_aot PRIVATE AHEAD_OF_TIME)
sfjit_add_kernel(stream_aot NAME chain SOURCE ${chain})

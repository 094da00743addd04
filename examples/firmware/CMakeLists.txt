# Two designs in floats, converted in the build and linked into firmware that has 32 KiB of RAM.
cmake_minimum_required(VERSION 3.25)
project(firmware C)
find_package(sfjit REQUIRED)

set(made ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT digits.sfp voice.sfp samples.h
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/convert.py DEPENDS convert.py sfjit::sfjit)
add_custom_target(converted DEPENDS samples.h)

add_executable(firmware main.c board/startup.c)
target_include_directories(firmware PRIVATE board ${made})
target_link_options(firmware PRIVATE -nostartfiles --specs=rdimon.specs
  LINKER:--gc-sections,--defsym=ram_bytes=32K,--defsym=stack_bytes=4K
  -T${CMAKE_CURRENT_SOURCE_DIR}/board/board.ld)

foreach(design digits voice)
  sfjit_add_kernel(firmware NAME ${design} SOURCE ${made}/${design}.sfp RAM 8K)
  add_dependencies(firmware_kernel_${design} converted)
endforeach()

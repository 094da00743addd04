# The network as a C program, which needs sfjit only while it is built.
cmake_minimum_required(VERSION 3.25)
project(digits C)
if(NOT COMMAND sfjit_add_kernel)
  find_package(sfjit REQUIRED)
endif()

add_executable(digits digits.c)
sfjit_add_kernel(digits NAME classify SOURCE classify.sfk
  ARGUMENTS images=zeros:1 w1=zeros:1 b1=zeros:1 w2=zeros:1 b2=zeros:1 out=zeros:1 n=1)

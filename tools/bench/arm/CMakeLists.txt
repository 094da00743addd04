# count.py compiles the driver for AArch64 itself. This target makes its kernels, and lets it be linted.
add_library(sfjit_arm_driver OBJECT EXCLUDE_FROM_ALL driver.cpp)
target_include_directories(sfjit_arm_driver PRIVATE ${PROJECT_SOURCE_DIR})
function(sfjit_add_counted name file)
  sfjit_add_kernel(sfjit_arm_driver NAME ${name} SOURCE ../${file} KERNEL ${name} PROCESSOR aarch64
    ARGUMENTS out=zeros:1 ${ARGN})
endfunction()
sfjit_add_counted(axpy kernels.sfk a=0.5 x=@out y=@out n=1 BLOCK=1024)
sfjit_add_counted(fir kernels.sfk x=@out taps=@out n=1 TAPS=32 BLOCK=1024)
sfjit_add_counted(fir_wide applications.sfk x=@out y=@out n=1)
sfjit_add_counted(matmul kernels.sfk a=@out b=@out M=1 N=1 K=1 BM=64 BN=64 BK=64)

"""Compiles kernels in a process that loads another LLVM, with its symbols global, first or last."""
import ctypes
import glob
import os
import sys

sys.path.insert(0, "examples/python")
import host  # noqa: E402


def use_another_llvm():
    paths = glob.glob("/usr/lib/*/libLLVM*.so*")
    # Two shared LLVMs can clash with each other, so this takes the oldest one only.
    llvm = ctypes.CDLL(min(paths), ctypes.RTLD_GLOBAL)
    llvm.LLVMInitializeX86TargetInfo()
    llvm.LLVMContextCreate.restype = ctypes.c_void_p
    llvm.LLVMContextDispose(ctypes.c_void_p(llvm.LLVMContextCreate()))


library, order = sys.argv[1:]
os.environ["SFJIT_CACHE"] = "off"
if order == "last":
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    host.main(library)
use_another_llvm()
host.main(library)

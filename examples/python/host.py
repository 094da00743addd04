#!/usr/bin/python3
"""Runs a kernel on NumPy arrays, in place, through sfjit's C API.

usage: host.py [PATH/TO/libsfjit.so]
"""
import ctypes
import sys
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np

SOURCE = b"""
@sf.jit
def scale(x, a, n):
    i = sf.program_id(0) * 256 + sf.arange(0, 256)
    with sf.predicate(i < n):
        x[i] *= a
"""
BUFFER, INT, VALUE = range(3)
COUNTERS = "programs lane_ops macs loads stores barriers saturated underflow div0 invalid cycles"


class Argument(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("kind", c_int), ("buffer", c_void_p), ("integer", c_int64),
                ("value", c_double)]


class Options(ctypes.Structure):
    _fields_ = [("grid", c_int64 * 3), ("block", c_int64 * 3), ("backend", c_int),
                ("threads", c_int), ("cancellation", c_void_p)]


class Result(ctypes.Structure):
    _fields_ = [*((name, c_uint64) for name in COUNTERS.split()), ("fault_kind", c_int),
                ("fault_line", c_int), ("fault_program", c_int64 * 3), ("fault_offset", c_int64)]


def main(library: str = "libsfjit.so.0") -> None:
    sfjit = ctypes.CDLL(library)
    sfjit.sfjit_error_message.restype = c_char_p

    def check(status: int) -> None:
        if status:
            sys.exit(sfjit.sfjit_error_message().decode())

    codes = np.arange(-500, 500, dtype=np.int16)
    expected = np.trunc(codes * 0.25)
    kernel, buffer, result = c_void_p(), c_void_p(), Result()
    check(sfjit.sfjit_kernel_from_source(SOURCE, b"scale.sfk", None, byref(kernel)))
    check(sfjit.sfjit_buffer_wrap(c_void_p(codes.ctypes.data), c_size_t(codes.size), byref(buffer)))
    arguments = (Argument * 3)(Argument(kind=BUFFER, buffer=buffer),
                               Argument(kind=VALUE, value=0.25),
                               Argument(kind=INT, integer=codes.size))
    options = Options(grid=(4, 1, 1))
    check(sfjit.sfjit_launch(kernel, byref(options), arguments, c_size_t(3), byref(result)))
    sfjit.sfjit_buffer_free(buffer)
    sfjit.sfjit_kernel_free(kernel)

    print(f"{codes[:3]} ..., {result.underflow} underflows")
    assert (codes == expected).all() and result.underflow == 6


if __name__ == "__main__":
    main(*sys.argv[1:])

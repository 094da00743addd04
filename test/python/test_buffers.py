import array
import ctypes
import gc
import os
import pickle
import subprocess
import wave
import weakref
from pathlib import Path

import numpy as np
import pytest
import sfjit as sf
from kernels import axpy

REPL = Path(os.environ.get("SFJIT_BUILD", "build")) / "bin/sfjit-repl"
needs_numpy_2 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0",
                                   reason="NumPy speaks DLPack 1.x from 2.1 on")


@pytest.mark.parametrize("layout", [lambda a: a, np.asfortranarray, lambda a: a.astype(">f4"),
                                    lambda a: a.astype(np.float16), np.ndarray.tolist,
                                    lambda a: np.repeat(a, 2, axis=1)[:, ::2]])
def test_upload_copies_and_quantizes(layout):
    x = sf.upload(layout(np.array([[0.5, -0.25, 0], [0.125, 0.75, 2**-15]])))
    assert x.codes.tolist() == [[16384, -8192, 0], [4096, 24576, 1]]
    assert (x.shape, x.size, x.dtype, x.device) == ((2, 3), 6, sf.sf16, sf.Device())


def test_upload_of_codes_ints_and_buffers():
    assert sf.upload(np.array([5, 7], np.uint64), codes=True).codes.tolist() == [5, 7]
    ints = sf.upload([2**40, -1], dtype=sf.int64)
    assert (ints.values.tolist(), ints[0], ints.codes.dtype) == ([2**40, -1], 2**40, np.int64)
    lowest = sf.wrap(np.array([-32768], np.int16))
    assert sf.upload(lowest).codes.item() == lowest[0].code == -32767
    assert sf.upload(lowest, codes=True, dtype=sf.int32).values.item() == -32767
    assert (sf.upload(0.5).shape, sf.upload([]).shape, sf.upload([], codes=True).shape) == (
        (1,), (0,), (0,))


@pytest.mark.parametrize("attempt, error, cause", [
    (lambda: sf.upload([0.5, 1.0]), sf.SFOverflowError, "1.0 at index 1"),
    (lambda: sf.upload([np.nan]), sf.SFInvalidError, "nan"),
    (lambda: sf.upload([-32768], codes=True), sf.SFOverflowError, "the code -32768"),
    (lambda: sf.upload([0.5], codes=True), sf.SFLaunchError, "index 0 is 0.5"),
    (lambda: sf.upload([1, 2**63], dtype=sf.int64), sf.SFLaunchError, "up to 64 bits"),
    (lambda: sf.upload([70000], dtype=sf.int16), sf.SFLaunchError, "does not fit int16"),
    (lambda: sf.upload([0.5j]), sf.SFLaunchError, "complex"),
    (lambda: sf.upload(["0.5"]), sf.SFLaunchError, "str"),
    (lambda: sf.upload([[0], [0, 0]]), sf.SFLaunchError, "no rectangle"),
    (lambda: sf.upload(np.ma.array([0.5], mask=True)), sf.SFLaunchError, "masked"),
    (lambda: sf.upload(sf.alloc(1), dtype=sf.int16), sf.SFLaunchError, "only by its codes"),
    (lambda: sf.wrap(np.zeros(2)), sf.SFLaunchError, r"not of float64; sf.upload\(array\)"),
    (lambda: sf.wrap(np.zeros(2, np.int32)), sf.SFLaunchError, "dtype=sf.int32"),
    (lambda: sf.wrap(np.zeros(2, ">i2")), sf.SFLaunchError, "codes=True"),
    (lambda: sf.wrap([1, 2]), sf.SFLaunchError, "list has none"),
    (lambda: sf.wrap(np.frombuffer(bytes(5), np.int16, offset=1)), sf.SFLaunchError, "aligned"),
    (lambda: sf.wrap(np.zeros(2, "i2,i1")["f0"]), sf.SFLaunchError, "strides"),
    (lambda: sf.alloc(2, np.int16), sf.SFLaunchError, "a dtype is"),
    (lambda: sf.alloc(-1), sf.SFLaunchError, "negative"),
    (lambda: sf.Buffer([0.5]), TypeError, "sf.upload"),
    (lambda: sf.Scalar(0.5), TypeError, "sf.sf16"),
    (lambda: sf.alloc(2.5), sf.SFLaunchError, "must be an integer"),
    (lambda: sf.alloc(2, device="gpu"), sf.SFDeviceError, "no device 'gpu'"),
    (lambda: sf.alloc((2, 2)).T.reshape(4), sf.SFLaunchError, "copy it first"),
    (lambda: sf.read("nonesuch.npy"), sf.SFInputError, "nonesuch.npy"),
])
def test_bad_data_is_refused(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt()


def test_wrap_shares_memory_and_keeps_it_alive():
    codes = np.array([100, 200], np.int16)
    alive, x = weakref.ref(codes), sf.wrap(codes)
    axpy[1](0.5, x, x, 2)
    assert codes.tolist() == [150, 300]
    view = x[1:].codes
    del codes, x
    view[0] = 7
    assert alive().tolist() == [150, 7]
    del view
    assert alive() is None


def test_wrap_takes_any_buffer_of_the_right_type():
    assert sf.wrap(array.array("h", [3])).codes.tolist() == [3]
    assert sf.wrap((ctypes.c_int32 * 1)(70000), sf.int32).values.tolist() == [70000]
    assert sf.wrap(np.zeros(0, np.longlong), dtype=sf.int64).values.shape == (0,)


def test_views_and_elements():
    x = sf.upload(np.arange(6).reshape(2, 3), codes=True)
    assert x.T.codes.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert x[:, ::-2].copy().codes.tolist() == [[2, 0], [5, 3]]
    assert (x[1, 2].code, len(x), [row.shape for row in x]) == (5, 2, [(3,), (3,)])
    x.reshape(-1)[:2] = 0.5
    x[1] = [0.25, 0, sf.code(9)]
    x.codes[0, 2] = -1
    assert x.codes.tolist() == [[16384, 16384, -1], [8192, 0, 9]]
    assert np.array_equal(np.asarray(x), x.codes / 32768)
    with pytest.raises(ValueError, match="read-only"):
        x.values[0] = 0


def test_read_only_memory(tmp_path):
    np.save(tmp_path / "x.npy", np.array([100, 200], np.int16))
    for memory in np.load(tmp_path / "x.npy", mmap_mode="r"), np.frombuffer(b"d\0\xc8\0", np.int16):
        x, y = sf.wrap(memory), sf.alloc(2)
        axpy[1](0.5, x, y, 2)
        assert y.codes.tolist() == [50, 100]
        assert not (x.writable or x[:1].writable or x.codes.flags.writeable) and x.copy().writable
        with pytest.raises(sf.SFLaunchError, match="stores to 'y'.*read-only"):
            axpy[1](0.5, y, x, 2)
        assert x.codes.tolist() == [100, 200]


class Legacy:
    def __init__(self, buffer):
        self.__dlpack__ = lambda: buffer.__dlpack__()


def test_a_legacy_capsule_is_read_only_unless_the_caller_knows_better():
    x = sf.upload([0.5])
    for borrow in sf.wrap, sf.from_dlpack:
        with pytest.raises(sf.SFLaunchError, match="read-only"):
            axpy[1](0.5, x, borrow(Legacy(x)), 1)
        assert not borrow(x, writable=False).writable
        with pytest.raises(sf.SFLaunchError, match="read-only"):
            borrow(borrow(Legacy(x)), writable=True)
    assert x[0] == 0.5


def test_borrowing_takes_no_copy():
    class Copier:
        def __dlpack__(self, **options):
            self.options = options
            return sf.alloc(1).__dlpack__(max_version=(1, 0), copy=True)

    with pytest.raises(sf.SFLaunchError, match="gave a copy"):
        sf.wrap(copier := Copier())
    assert copier.options["copy"] is False


def test_a_masked_array_cannot_be_borrowed():
    for borrow in sf.wrap, sf.from_dlpack:
        with pytest.raises(sf.SFLaunchError, match="mask"):
            borrow(np.ma.array([1, 2], np.int16, mask=[0, 1]))


def test_dlpack_in_both_versions():
    x = sf.upload([[1, 2], [3, 4]], dtype=sf.int32)
    for view in sf.from_dlpack(x.T, sf.int32), sf.wrap(Legacy(x.T), sf.int32, writable=True):
        assert view.values.tolist() == np.from_dlpack(x.T).tolist() == [[1, 3], [2, 4]]
        assert view.writable and np.shares_memory(view.codes, x.codes)
    assert sf.from_dlpack(np.arange(2, dtype=np.int16)).codes.tolist() == [0, 1]
    fixed = sf.wrap(np.frombuffer(bytes(2), np.int16))
    assert not sf.from_dlpack(fixed).writable
    with pytest.raises(BufferError, match="read-only"):
        fixed.__dlpack__()


def test_a_tensor_that_nobody_takes_is_freed():
    codes = np.zeros(1, np.int16)
    alive = weakref.ref(codes)
    sf.wrap(codes).__dlpack__()
    sf.wrap(codes).__dlpack__(max_version=(1, 0))
    with pytest.raises(sf.SFLaunchError, match="must hold int32"):
        sf.from_dlpack(sf.wrap(codes), sf.int32)
    del codes
    gc.collect()
    assert alive() is None


@needs_numpy_2
def test_numpy_2_keeps_the_read_only_flag():
    x, fixed = sf.alloc(1), np.frombuffer(b"\5\0", np.int16)
    np.from_dlpack(x)[0] = 7
    assert x.codes.item() == 7
    assert not sf.from_dlpack(fixed).writable
    assert not np.from_dlpack(sf.wrap(fixed)).flags.writeable
    assert np.from_dlpack(sf.wrap(fixed), copy=True).flags.writeable


def test_pickling():
    x, scalar = pickle.loads(pickle.dumps((sf.upload([[1, 2]], dtype=sf.int32).T, sf.code(3))))
    assert (x.dtype, x.values.tolist(), x.writable, scalar.code) == (sf.int32, [[1], [2]], True, 3)


def test_printing():
    assert repr(sf.upload([[0.1, 0.5], [0, -0.5]])) == "Buffer([[0.1, 0.5],\n        [0.0, -0.5]])"
    assert repr(sf.alloc(99, sf.int32)) == (
        "Buffer([0, 0, 0, 0, ..., 0, 0, 0, 0], shape=(99,), dtype=sf.int32)")


@pytest.mark.parametrize("call", ["random((2, 3), seed=5, scale=0.5)", "random(4, -1)",
                                  "linspace(-0.5, 0.9, 7)"])
def test_made_up_data_is_the_repls(call):
    printed = subprocess.check_output([REPL], input=f"sf.{call}.codes\n", text=True)
    assert printed == f"{eval('sf.' + call).codes.tolist()}\n"


def test_files(tmp_path):
    x = sf.random((5, 2))
    sf.write(tmp_path / "x.npy", x)
    sf.write(tmp_path / "x.wav", sf.read(tmp_path / "x.npy"), rate=8000)
    sound = sf.read(tmp_path / "x.wav")
    assert np.array_equal(sound.codes, x.codes) and sound[:, 0].rate == 8000
    result, unrelated = sf.alloc(10), sf.alloc(10)
    axpy[1](0.5, sound, y=result[:4], n=4)
    unpickled = pickle.loads(pickle.dumps(result))
    for buffer, rate in (result, 8000), (unpickled, 8000), (unrelated, 48000):
        sf.write(tmp_path / "y.wav", buffer)
        assert sf.read(tmp_path / "y.wav").rate == rate


def test_a_sound_of_24_bits_keeps_its_level_as_ints(tmp_path):
    path = str(tmp_path / "x.wav")
    with wave.open(path, "wb") as file:
        file.setparams((1, 3, 8000, 0, "NONE", ""))
        file.writeframes((0x400000).to_bytes(3, "little"))
    sf.write(path, sf.read(path, sf.int32).copy())
    assert sf.read(path)[0] == 0.5

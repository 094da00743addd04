"""A traced kernel, and the code that can be made of it."""
from __future__ import annotations

import os
from typing import Literal, NamedTuple

from . import _core
from ._errors import SFLaunchError
from ._reports import Dim3, Text

Target = Literal["native", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64",
                 "cortex-m4", "cortex-m55"]


class Parameter(NamedTuple):
    name: str
    kind: Literal["buffer", "int", "sf16"]
    is_loaded: bool
    is_stored: bool


class Signature(NamedTuple):
    """What a traced kernel takes: its parameters without the constexprs, and its block."""

    name: str
    parameters: list[Parameter]
    block: Dim3 | None


class Footprint(NamedTuple):
    """The memory that a library takes, in bytes. `ram` is its state, scratch and stack together."""

    flash: int
    ram: int
    state: int
    scratch: int
    stack: int


class Library:
    """One kernel as a C function, which needs nothing but the C library."""

    def __init__(self, handle: _core.Library) -> None:
        self._handle = handle

    @property
    def name(self) -> str:
        return self._handle.name

    @property
    def header(self) -> str:
        """The text of NAME.h."""
        return Text(self._handle.header)

    @property
    def archive(self) -> bytes:
        """The bytes of libNAME.a."""
        return self._handle.archive

    @property
    def footprint(self) -> Footprint:
        return Footprint(*self._handle.footprint)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes both files, and makes the folder if it is missing."""
        self._handle.save(os.fsencode(folder))

    def __repr__(self) -> str:
        return f"<library {self.name}.h and lib{self.name}.a, of {len(self.archive)} bytes>"


class Trace:
    """The SF IR of a kernel, for one set of argument kinds, constexpr values and block."""

    def __init__(self, handle: _core.Trace) -> None:
        self._handle = handle

    @property
    def signature(self) -> Signature:
        return self._handle.signature()

    def emit(self, form: Literal["ir", "loops", "c", "portable-c", "llvm", "asm",
                                 "header"] = "ir",
             *, name: str = "", target: Target = "native") -> str:
        """As `sfjit emit --form`. "header" is sf16_builtins.h, which both forms of C include."""
        if form == "header":
            return Text(_core.builtins_header())
        forms = _core.Form.__members__
        if form not in forms:
            raise SFLaunchError(f"the form {form!r} is none of {', '.join(forms)} and header")
        return Text(self._handle.emit(forms[form], os.fsencode(name), os.fsencode(target)))

    def compile(self, *, name: str, target: Target, ram: int | None = None) -> Library:
        """As `sfjit compile`. The same trace, name and target give the same bytes."""
        return Library(self._handle.compile(os.fsencode(name), os.fsencode(target), ram))

    def __repr__(self) -> str:
        return repr(self.emit())

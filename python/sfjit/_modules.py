"""Kernels from the text of the kernel language, or of IR."""
from __future__ import annotations

import os
from typing import Any

import numpy as np

from . import _core
from ._errors import SFLaunchError
from ._kernels import Kernel
from ._places import here, this_thread
from ._values import Scalar, item, wrap

DEEPEST = 100  # as for the language's own data


class Module:
    """The kernels of a `.sfk` file, or of IR text. Each is an attribute, as each helper is.

    sfjit evaluates the text itself, as `sfjit run` does, and looks for its imports beside it.
    """

    def __init__(self, file: str, text: str | None) -> None:
        name = os.fsencode(file)
        self._handle = (_core.Module.from_file(name) if text is None
                        else _core.Module.from_source(text.encode(), name))
        self._origin = os.path.abspath(file) if text is None else file, text

    @staticmethod
    def from_file(path: str | os.PathLike[str]) -> Module:
        """Reads and evaluates the file."""
        return Module(os.fspath(path), None)

    @staticmethod
    def from_source(text: str, file: str = "<source>") -> Module:
        """`file` names the text in messages."""
        return Module(file, text)

    def kernel_names(self) -> list[str]:
        return self._handle.kernel_names()

    def kernel(self, name: str = "") -> Kernel:
        """The name may be left out where the file itself defines just one."""
        return LoadedKernel(self, name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        is_helper = name in self._handle.helper_names() and name not in self.kernel_names()
        try:
            found = vars(self)[name] = Helper(self, name) if is_helper else self.kernel(name)
        except SFLaunchError as error:
            raise AttributeError(str(error)) from None
        return found

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *{*self.kernel_names(), *self._handle.helper_names()}]

    def __reduce__(self) -> str | tuple[Any, ...]:
        return Module, self._origin

    def __repr__(self) -> str:
        return f"<kernels of {self._origin[0]}: {', '.join(self.kernel_names())}>"


class ReadyMade(Module):
    """The kernels and helpers that are built into the library. docs/kernels.md lists them."""

    def __init__(self) -> None:
        self._handle, self._origin = _core.kernels(), ("sf.kernels", None)

    def __reduce__(self) -> str:
        return "kernels"


class Helper:
    """A function of a module, for a kernel to call. A list or an array arrives as a tuple."""

    def __init__(self, module: Module, name: str) -> None:
        self._module, self._name = module, name

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return from_language(here().call(
            self._module._handle.helper(self._name), to_language(arguments),
            {name: to_language(each) for name, each in named.items()}))

    def __repr__(self) -> str:
        return f"<helper {self._name} of {self._module._origin[0]}>"


def to_language(value: object, depth: int = 0) -> Any:
    if depth > DEEPEST:
        here().fail("a helper's argument nests too deeply, or holds itself")
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim):
        return [to_language(each, depth + 1) for each in value]
    if isinstance(value, float | np.floating | Scalar):
        return float(value)
    return value if value is None or isinstance(value, str) else item(value)


def from_language(value: object) -> Any:
    return tuple(map(from_language, value)) if isinstance(value, list) else wrap(value)


class LoadedKernel(Kernel):
    def __init__(self, module: Module, name: str) -> None:
        self._module, self._name = module, name
        self.forget()

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Inside another kernel, it is an ordinary helper."""
        if not this_thread.sources:
            return super().__call__(*arguments, **named)
        return Helper(self._module, self._name or self.name)(*arguments, **named)

    def _define(self) -> _core.Kernel:
        return self._module._handle.kernel(self._name)

    def _recipe(self) -> tuple[Any, ...]:
        return LoadedKernel, (self._module, self._name)


kernels = ReadyMade()

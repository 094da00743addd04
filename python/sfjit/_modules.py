"""Kernels from the text of the kernel language, or of IR."""
from __future__ import annotations

import os
from typing import Any

from . import _core
from ._errors import SFLaunchError
from ._kernels import Kernel


class Module:
    """The kernels of a `.sfk` file, or of IR text. Each is also an attribute.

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

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            kernel = vars(self)[name] = self.kernel(name)
        except SFLaunchError as error:
            raise AttributeError(str(error)) from None
        return kernel

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.kernel_names()]

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, self._origin

    def __repr__(self) -> str:
        return f"<kernels of {self._origin[0]}: {', '.join(self.kernel_names())}>"


class LoadedKernel(Kernel):
    def __init__(self, module: Module, name: str) -> None:
        self._module, self._name = module, name
        self.forget()

    def _define(self) -> _core.Kernel:
        return self._module._handle.kernel(self._name)

    def _recipe(self) -> tuple[Any, ...]:
        return LoadedKernel, (self._module, self._name)

"""Kernels: from functions, by the decorators, and from files."""
from __future__ import annotations

import contextlib
import functools
import inspect
import pkgutil
import weakref
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, MethodType
from typing import Any, NamedTuple, SupportsIndex, overload

import numpy as np

from . import _core
from ._errors import SFLaunchError
from ._launches import Extents, Launcher
from ._parameters import declare
from ._places import Tracing, file_of, here, this_thread
from ._reach import NEVER, Guard, Ran, guards_of
from ._values import integer, wrap

Function = Callable[..., object]


class Tuning(NamedTuple):
    untuned: Kernel
    configs: list[dict[str, int]]
    key: list[str]
    by_time: bool


class Kernel:
    """A kernel with the traces and code made for it so far. Any number of threads may use one.

    `kernel[grid](...)` launches a block kernel, and `kernel[grid, block](...)` a thread kernel.
    Each is an integer, a tuple of up to three, or a function of a dict that holds the integer
    arguments and the tuned config.
    """

    _handle: _core.Kernel
    _guards: tuple[Guard, ...] = ()  # the binding calls `forget` when one of them fails
    _tuning: Tuning | None = None

    def __getitem__(self, extents: Extents) -> Launcher:
        return Launcher(_core.launch, self, extents)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        raise SFLaunchError(f"a kernel is launched on a grid, as in {self.name}[grid](...)")

    __iter__ = None

    @property
    def name(self) -> str:
        return self._handle.name

    @property
    def parameters(self) -> tuple[str, ...]:
        """Their names, in order."""
        return tuple(self._handle.parameters)

    @property
    def constexprs(self) -> tuple[str, ...]:
        """Those of the parameters that are constexprs."""
        return tuple(self._handle.constexprs)

    def forget(self) -> None:
        """Drops its traces and tunings, so that the next launch runs the function again.

        That happens by itself when anything that the function can reach by its names has changed.
        Call this after a change to what sfjit cannot see, such as a file that the function reads.
        """
        untuned, tuning = self._define(), self._tuning
        # Most changes leave the code as it was, and while that is held it need not be loaded again.
        self._previous = vars(self).get("_handle")
        self._handle = (untuned.autotune(tuning.configs, tuning.key, tuning.by_time) if tuning
                        else untuned)

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = vars(self).get("__qualname__", "")
        with contextlib.suppress(AttributeError, ValueError, ImportError):
            if pkgutil.resolve_name(f"{self.__module__}:{name}") is self:
                return str(name)  # as a function is pickled
        return (tuned, tuple(self._tuning)) if self._tuning else self._recipe()

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(self.parameters)})>"

    def _define(self) -> _core.Kernel:
        raise NotImplementedError

    def _recipe(self) -> tuple[Any, ...]:
        """What makes the same kernel in another process, but for its tuning."""
        raise NotImplementedError


class BoundKernels(dict["FunctionKernel", "Kernel"]):
    """An object's methods as kernels. A copy of the object gets its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundKernels, ()


class FunctionKernel(Kernel):
    __wrapped__: Function

    def __init__(self, function: Function, takes_block: bool) -> None:
        if not callable(function):
            here().fail(f"this decorator takes a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._takes_block = takes_block
        self.forget()

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Inside another kernel, it is an ordinary helper."""
        return (self.__wrapped__ if this_thread.sources else super().__call__)(*arguments, **named)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """A method gets its `self`. A kernel that a class only holds stays as it is."""
        if instance is None or not self._is_method_of(type(instance)):
            return self
        method = MethodType(self.__wrapped__, instance)
        if this_thread.sources:
            return method
        attributes = getattr(instance, "__dict__", None)
        if not isinstance(attributes, dict):
            return self._like(method, self._takes_block)
        known = attributes.setdefault("_sfjit_kernels", BoundKernels())
        if self not in known or known[self].__wrapped__.__self__ is not instance:
            known[self] = self._like(method, self._takes_block)
        return known[self]

    def _is_method_of(self, owner: type) -> bool:
        if not isinstance(self.__wrapped__, FunctionType):
            return False
        scope = self.__wrapped__.__qualname__.rpartition(".")[0]
        is_in_class = any(scope == each.__qualname__ for each in owner.__mro__)
        return is_in_class or self.parameters[:1] == ("self",)

    def _like(self, function: Function, takes_block: bool) -> Kernel:
        """With the same tuning."""
        kernel, tuning = FunctionKernel(function, takes_block), self._tuning
        return tuned(kernel, tuning.configs, tuning.key, tuning.by_time) if tuning else kernel

    def _define(self) -> _core.Kernel:
        function, ran = self.__wrapped__, Ran()
        parameters = list(inspect.signature(function).parameters.values())
        # The garbage collector cannot see into the library, so that must not keep the kernel alive.
        weak, weak_ran = weakref.proxy(self), weakref.ref(ran)
        handle = _core.Kernel(getattr(function, "__name__", "kernel"),
                              [declare(parameter, function) for parameter in parameters],
                              self._takes_block, lambda symbols: weak._trace(symbols, weak_ran()))
        self._parameters, self._ran, self._guards = parameters, ran, guards_of(function, ran)
        return handle

    def _recipe(self) -> tuple[Any, ...]:
        return FunctionKernel, (self.__wrapped__, self._takes_block)

    def _trace(self, symbols: list[object], ran: Ran | None) -> None:
        given = [(each, wrap(symbol)) for each, symbol in zip(self._parameters, symbols)]
        with Tracing(), _core.CallLog() as calls:
            result = self.__wrapped__(
                *[value for each, value in given if each.kind != each.KEYWORD_ONLY],
                **{each.name: value for each, value in given if each.kind == each.KEYWORD_ONLY})
        if result is not None:
            self._definition().fail("a kernel returns nothing; store its results into a buffer")
        if ran is self._ran:  # unless another thread has found it stale meanwhile
            ran.update({(id(code), id(module)): (code, module) for code, module in calls})
            # Python reports no calls at a debugger's prompt.
            self._guards = guards_of(self.__wrapped__, ran) if calls else (NEVER,)

    def _definition(self) -> _core.Builder:
        function = inspect.unwrap(self.__wrapped__)
        while isinstance(function, functools.partial):
            function = function.func
        function = getattr(function, "__func__", function)
        if not isinstance(function, FunctionType):
            return here()
        code = function.__code__
        return file_of(code, function.__globals__).builder(code.co_firstlineno, 0)


def tuned(untuned: Kernel, configs: list[dict[str, int]], key: list[str],
          by_time: bool = False) -> Kernel:
    make, arguments = untuned._recipe()
    result: Kernel = make(*arguments)
    result._tuning = Tuning(untuned, configs, key, by_time)
    result.forget()
    return result


def decorate(function: Function | None, takes_block: bool) -> Any:
    if function is None:
        return functools.partial(decorate, takes_block=takes_block)
    if not isinstance(function, FunctionKernel):
        return FunctionKernel(function, takes_block)
    return function._like(function.__wrapped__, takes_block)


@overload
def jit(function: Function) -> Kernel: ...
@overload
def jit() -> Callable[[Function], Kernel]: ...


def jit(function: Function | None = None) -> Any:
    """Decorates a block kernel, which is launched on a grid: `kernel[grid](...)`."""
    return decorate(function, takes_block=False)


@overload
def kernel(function: Function) -> Kernel: ...
@overload
def kernel() -> Callable[[Function], Kernel]: ...


def kernel(function: Function | None = None) -> Any:
    """Decorates a thread kernel, whose lanes run in lockstep: `kernel[grid, block](...)`."""
    return decorate(function, takes_block=True)


def config_value(value: SupportsIndex) -> int:
    is_bool = isinstance(value, (bool, np.bool_))
    return bool(value) if is_bool else integer(value, "a config's value")


def autotune(configs: Iterable[Mapping[str, SupportsIndex]],
             key: Iterable[str] = (), by: str = "cycles") -> Callable[[Function], Kernel]:
    """Decorates a kernel. Tries each config of constexprs, on copies of the buffers, once for each
    distinct value of the `key` arguments, and keeps the one with the fewest cycles. With
    `by="time"` it keeps the fastest of those that give the same results as that one."""
    if by not in ("cycles", "time"):
        here().fail(f''''by' is "cycles" or "time", not "{by}"''')
    if isinstance(key, str):
        here().fail('the key is a list of names, such as ["n"]')
    keys, candidates = [str(name) for name in key], []
    for config in configs:
        if not isinstance(config, Mapping):
            here().fail(f'a config is a dict such as {{"BLOCK": 64}}, not {type(config).__name__}')
        candidates.append({str(name): config_value(value) for name, value in config.items()})
    return lambda given: tuned(given if isinstance(given, Kernel) else jit(given), candidates, keys,
                               by == "time")

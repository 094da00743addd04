"""All the state that a function can reach by its names, as guards that tell when it has changed.

A trace holds the values that the function read, so each launch checks the guards, in
python/binding/guards.cpp. Only what the code names is followed: `config.gain` guards that one
attribute, but `helper(config)` guards all of `config`.
"""
from __future__ import annotations

import functools
import gc
import importlib.util
import inspect
import io
import logging
import sys
import types
import weakref
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._buffers import Buffer
from ._core import Observation, absent
from ._names import COUNTED, LENGTH, Key, Path, names_in
from ._origins import Origin, origin_of, origin_of_class

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, Fraction, Decimal})
# Nothing in them changes, or nothing that a trace could show.
OPAQUE = (np.number, np.bool_, np.dtype, CodeType, types.GetSetDescriptorType,
          types.MemberDescriptorType, types.MethodDescriptorType, types.WrapperDescriptorType,
          types.FrameType, logging.Logger, io.IOBase)
# They hold the same objects for good. A cache reorders its own at each hit.
FROZEN = (tuple, frozenset, types.BuiltinFunctionType, type(functools.lru_cache(len)))
IMMUTABLE_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
LAYOUT = frozenset({"shape", "size", "ndim", "dtype", LENGTH})
# With these, code can read names that it does not spell.
REFLECTIVE = frozenset({"globals", "eval", "exec", "__import__", "import_module"})


class Guard(NamedTuple):
    observation: int
    holder: object
    key: object
    expected: object
    name: str  # by which the function reaches it


NEVER = Guard(Observation.item, {}, "", None, "")


def methods_behind(member: Any) -> list[object]:
    """Of a property, or of a kernel that is a class's attribute."""
    if type(member) is property:
        return [each for each in (member.fget, member.fset) if each]
    is_kernel = origin_of_class(type(member)) is Origin.SFJIT and hasattr(member, "__wrapped__")
    return [member.__wrapped__] if is_kernel else []


def is_pythons_own(builtin: object) -> bool:
    return getattr(builtin, "__module__", "") == "builtins"


def is_reflective(name: str, value: object, path: Path) -> bool:
    reads_modules = value is sys and path == ("modules",)
    return reads_modules or name in REFLECTIVE or any(part in REFLECTIVE for part in path)


class Reach:
    """`enters` says whether to follow the names in a function's code."""

    def __init__(self, enters: Callable[[FunctionType], bool], *, minds_counters: bool) -> None:
        self.guards: list[Guard] = []
        self.is_complete = True
        self.iterator: str | None = None  # the name of one, whose position no guard can see
        self.handles: set[int] = set()  # the ids of the traced values and pointers that it has met
        self._enters, self._minds_counters = enters, minds_counters
        self._pending: list[tuple[object, Path, str]] = []
        self._seen: dict[tuple[int, Path], object] = {}
        self._guarded: set[tuple[int, int, object]] = set()
        self._name = ""

    def add(self, value: object) -> Reach:
        self._follow(value)
        while self._pending:
            value, path, self._name = self._pending.pop()
            if not path:
                self._whole(value)
            elif isinstance(path[0], Key):
                self._item(value, path[0].text, path[1:])
            else:
                self._attribute(value, path[0], path[1:])
        return self

    def add_code(self, code: CodeType, module: dict[str, Any]) -> Reach:
        """For a function that is known to have run, though it may not be within reach."""
        self._globals(code, module)
        return self.add(None)

    def _follow(self, value: object, path: Path = ()) -> None:
        if type(value) not in ATOMS and (id(value), path) not in self._seen:
            self._seen[id(value), path] = value
            self._pending.append((value, path, self._name))

    def _follow_all(self, values: Iterable[object]) -> None:
        for value in values:
            self._follow(value)

    def _guard(self, observation: int, holder: object, key: object = None) -> Any:
        expected = _core.observe(observation, holder, key)
        if (observation, id(holder), key) not in self._guarded:
            self._guarded.add((observation, id(holder), key))
            self.guards.append(Guard(observation, holder, key, expected, self._name))
        return expected

    def _read(self, paths: Iterable[Path]) -> list[Path]:
        return [() if path == (COUNTED,) else path for path in paths
                if path != (COUNTED,) or self._minds_counters]

    def _globals(self, code: CodeType, module: dict[str, Any]) -> None:
        names, builtins = names_in(code), vars(sys.modules["builtins"])
        for self._name, paths in names.globals.items():
            for path in self._read(paths):
                value = self._guard(Observation.item, module, self._name)
                if value is absent and not is_pythons_own(builtins.get(self._name)):
                    value = self._guard(Observation.item, builtins, self._name)
                self._follow(value, path)
                if is_reflective(self._name, value, path) and origin_of(module) is Origin.USER:
                    self.is_complete = False
        for self._name, level, path in names.imports:
            name = "." * level + self._name
            if level and (package := module.get("__package__")):
                name = importlib.util.resolve_name(name, package)
            for each in {name, name if path else name.partition(".")[0]}:
                self._follow(self._guard(Observation.item, sys.modules, each), path)

    def _function(self, function: FunctionType) -> None:
        attributes = vars(function)  # which makes them, so it must come before the guard
        self._guard(Observation.referents, function)
        self._follow_all(filter(None, (function.__defaults__, function.__kwdefaults__, attributes)))
        if not self._enters(function):
            return
        code = function.__code__
        for self._name, cell in zip(code.co_freevars, function.__closure__ or ()):
            for path in self._read(names_in(code).cells.get(self._name, ())):
                for value in self._guard(Observation.referents, cell):
                    self._follow(value, path)
            if self._name == "__class__":  # for `super()`
                self._follow(cell)
        if origin_of(function.__globals__) in (Origin.USER, Origin.INSTALLED):
            self._globals(code, function.__globals__)

    def _method(self, function: object, instance: object) -> None:
        self._follow(function)
        paths: Iterable[Path] = [()]
        if type(function) is FunctionType and (code := function.__code__).co_argcount:
            names, own = names_in(code), code.co_varnames[0]
            if not {"super", "locals", "vars", *REFLECTIVE} & names.globals.keys():
                paths = self._read([*names.locals.get(own, ()), *names.cells.get(own, ())])
        for path in paths:
            self._follow(instance, path)

    def _item(self, holder: object, key: str, rest: Path) -> None:
        if type(holder) is dict:
            self._follow(self._guard(Observation.item, holder, key), rest)
        else:
            self._follow(holder)

    def _attribute(self, holder: Any, name: str, rest: Path) -> None:
        kind = type(holder)
        if kind is ModuleType and name in vars(holder):
            if origin_of(vars(holder)) is not Origin.SFJIT:
                self._item(vars(holder), name, rest)
        elif kind is np.ndarray and name in LAYOUT:
            self._guard(Observation.attribute, holder, "dtype" if name == "dtype" else "shape")
        elif not ((kind is Buffer and name in LAYOUT) or (kind is list and name == "append")):
            self._member(holder, name, rest)

    def _member(self, holder: object, name: str, rest: Path) -> None:
        """None of the user's code is run to look it up."""
        kind = type(holder)
        found = inspect.getattr_static(holder, name, absent)
        is_computed = isinstance(kind.__getattribute__, FunctionType) or (
            found is absent and (hasattr(kind, "__getattr__") or issubclass(kind, ModuleType)))
        is_plain = not hasattr(type(found), "__get__") or type(found) in (
            FunctionType, staticmethod, classmethod, types.MemberDescriptorType)
        if is_computed or name == LENGTH or origin_of_class(kind) is Origin.SFJIT:
            self._follow(holder)
        elif is_plain:
            self._follow(self._guard(Observation.attribute, holder, name), rest)
        elif (methods := methods_behind(found)) and getattr(kind, name, None) is found:
            self._guard(Observation.attribute, holder, "__class__")
            self._guard(Observation.attribute, kind, name)
            if kind.__dictoffset__:
                self._guard(Observation.item, vars(holder), name)
            for method in methods:
                self._method(method, holder)
        else:
            self._follow(holder)

    def _class(self, kind: type) -> None:
        origin = origin_of_class(kind)
        if kind.__flags__ & IMMUTABLE_TYPE or origin in (Origin.STANDARD, Origin.SFJIT):
            return
        self._follow_all((type(kind), *self._guard(Observation.attribute, kind, "__mro__")))
        self._namespace(gc.get_referents(vars(kind))[0])

    def _namespace(self, names: dict[str, Any]) -> None:
        """Of a class or a module, whose functions matter only if they are entered."""
        self._guard(Observation.entries, names)
        for name, value in list(names.items()):
            if type(value) is FunctionType:
                is_followed = self._enters(value) or hasattr(value, "__wrapped__")
            elif type(value) is ModuleType:
                is_followed = origin_of(vars(value)) is Origin.USER
            else:
                is_followed = name not in ("__builtins__", "__spec__", "__loader__", "_abc_impl")
            if is_followed:
                self._follow(value)

    def _whole(self, value: Any) -> None:
        kind = type(value)
        if kind is FunctionType:
            self._function(value)
        elif kind is MethodType:
            self._method(value.__func__, value.__self__)
        elif issubclass(kind, type):
            self._class(value)
        elif issubclass(kind, ModuleType):
            if origin_of(vars(value)) in (Origin.USER, Origin.INSTALLED):
                self._follow(kind)
                self._namespace(vars(value))
        elif kind is Buffer:
            self._guard(Observation.memory, value.codes)
            self._guard(Observation.attribute, value, "rate")
        elif kind is ContextVar:
            self._follow(self._guard(Observation.context, value))
        elif kind is np.flatiter:
            self._follow(value.base)
        elif kind is np.ufunc:  # which np.frompyfunc makes around a function
            self._follow_all(filter(callable, gc.get_referents(value)))
        elif origin_of_class(kind) is Origin.SFJIT:
            self.handles.add(id(value))
            self._follow(getattr(value, "__dict__", {}).get("__wrapped__"))
        elif issubclass(kind, weakref.ProxyTypes):
            self.is_complete = False
        elif not issubclass(kind, OPAQUE) and value is not sys.modules:
            self._container(value)

    def _container(self, value: Any) -> None:
        """Any other object holds what the garbage collector sees in it, and perhaps some memory."""
        kind = type(value)
        if issubclass(kind, dict):
            self._follow_all(self._guard(Observation.entries, value))
            if kind is dict:
                return
        if issubclass(kind, np.ndarray):
            self._guard(Observation.attribute, value, "dtype")
            if value.dtype == object:
                self._follow_all(np.asarray(value).flat)
        if _core.has_memory(value):
            self._guard(Observation.memory, value)
        if hasattr(kind, "__next__"):
            self.iterator = self._name
        if issubclass(kind, weakref.ref):
            self._follow(weakref.ref.__call__(value))
        if kind.__dictoffset__:
            self._follow(object.__getattribute__(value, "__dict__"))
        referents = gc.get_referents(value)
        if gc.is_tracked(value) and kind not in FROZEN:
            self._guard(Observation.referents, value)
        self._follow_all(referents)


class Ran(dict[tuple[int, int], tuple[CodeType, dict[str, Any]]]):
    """The code that has run in a kernel's traces, each with its globals, and by their ids.

    No other code is entered, or one call into a library would lead to all of it.
    """

    def has(self, function: FunctionType) -> bool:
        return (id(function.__code__), id(function.__globals__)) in self


def guards_of(function: object, ran: Ran) -> tuple[Guard, ...]:
    reach = Reach(ran.has, minds_counters=False).add(function)
    for code, module in list(ran.values()):
        if origin_of(module) is Origin.USER:
            reach.add_code(code, module)
    return tuple(reach.guards) if reach.is_complete else (NEVER,)

"""A kernel's parameters, from its function's signature."""
from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from ._numbers import Exact
from ._places import here
from ._values import host_number

if TYPE_CHECKING:
    constexpr = Any
else:
    class constexpr:
        """Annotates a parameter, as in `BLOCK: sf.constexpr`, that is a host number or a string
        while tracing. Each of its values has a trace of its own."""

        def __init__(self, *given: object) -> NoReturn:
            here().fail("sf.constexpr is an annotation: NAME: sf.constexpr")


def is_constexpr(annotation: object, function: Callable[..., object]) -> bool:
    if not isinstance(annotation, str):
        return annotation is constexpr
    # The module may be named by a local variable, which is gone by now, so nothing is evaluated.
    name = annotation.strip("'\"")
    module = getattr(inspect.unwrap(function), "__globals__", {})
    return name.rpartition(".")[2] == "constexpr" or module.get(name) is constexpr


def declare(parameter: inspect.Parameter,
            function: Callable[..., object]) -> tuple[str, bool, str | Exact | None]:
    """Its name, whether it is a constexpr, and its default."""
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        here().fail(f"a kernel names each of its parameters, and cannot take {parameter}")
    is_constant, default = is_constexpr(parameter.annotation, function), parameter.default
    if default is parameter.empty:
        return parameter.name, is_constant, None
    fallback = default if is_constant and isinstance(default, str) else host_number(default)
    if fallback is None:
        here().fail(f"the default of '{parameter.name}' must be a number"
                    f"{' or a string' if is_constant else ''}, not {default!r}")
    return parameter.name, is_constant, fallback

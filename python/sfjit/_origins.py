"""Whose code a module is."""
from __future__ import annotations

import enum
import functools
import site
import sys
import sysconfig
from collections.abc import Mapping
from typing import Any

STANDARD_LIBRARY = sysconfig.get_path("stdlib")
INSTALLED = (*site.getsitepackages(), site.getusersitepackages())
NAMED_TUPLES = "namedtuple_"  # Python generates each one's constructor in a module of its own


class Origin(enum.Enum):
    SFJIT = enum.auto()
    # Python's and NumPy's. Their code is taken to stay as it is, and to have no state but in the
    # objects that it is given.
    STANDARD = enum.auto()
    INSTALLED = enum.auto()
    USER = enum.auto()


def package_of(module: Mapping[str, Any]) -> str:
    return str(module.get("__name__")).partition(".")[0]


@functools.lru_cache(maxsize=4096)
def origin_at(package: str, file: str) -> Origin:
    if package == __package__:
        return Origin.SFJIT
    # A user's own signal.py or wave.py has the name of a standard module.
    is_in_standard_place = not file or file.startswith(STANDARD_LIBRARY)
    is_named_so = package in sys.stdlib_module_names or package.startswith(NAMED_TUPLES)
    if (is_named_so and is_in_standard_place) or package == "numpy":
        return Origin.STANDARD
    return Origin.INSTALLED if file.startswith(INSTALLED) else Origin.USER


def origin_of(module: Mapping[str, Any]) -> Origin:
    """By its globals."""
    return origin_at(package_of(module), str(module.get("__file__") or ""))


def origin_of_class(kind: type) -> Origin:
    """A class that names a standard module was not always made there, as by make_dataclass."""
    module = sys.modules.get(str(vars(kind).get("__module__", kind.__module__)))
    origin = origin_of(getattr(module, "__dict__", {}))
    is_at_home = module is not None and vars(module).get(kind.__name__) is kind
    return origin if is_at_home or origin is Origin.SFJIT else Origin.USER

"""The two devices."""
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from . import _core


class Launches(Protocol):
    """A `Driver`, which is written in terms of buffers, and so of devices."""

    @property
    def launch(self) -> Callable[..., _core.Counters]: ...


@dataclass(frozen=True)
class Device:
    """The simulator "atreides-sim", or "atreides-hw", which runs kernels through a `Driver`."""

    name: str = "atreides-sim"

    def __post_init__(self) -> None:
        device_named(self)

    def attach(self, driver: Launches) -> None:
        """Sends it the launches on this device's buffers, from every thread."""
        device_named(self).attach(driver.launch, bool(getattr(driver, "exact", True)),
                                  bool(getattr(driver, "takes_ints", False)))

    def detach(self) -> None:
        device_named(self).detach()


def device_named(device: Device | str | None) -> _core.Device:
    if device is None:
        return _core.Device()
    return _core.Device(device.name if isinstance(device, Device) else str(device))

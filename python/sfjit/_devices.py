"""The two devices."""
from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _core

if TYPE_CHECKING:
    from ._drivers import Driver


@dataclass(frozen=True)
class Device:
    """The simulator "atreides-sim", or "atreides-hw", which runs kernels through a `Driver`."""

    name: str = "atreides-sim"

    def __post_init__(self) -> None:
        device_named(self)

    def attach(self, driver: Driver) -> None:
        """Sends it the launches on this device's buffers, from every thread."""
        from ._drivers import adapt  # which needs buffers, and so this module
        device_named(self).attach(adapt(driver.launch), bool(getattr(driver, "exact", True)),
                                  bool(getattr(driver, "takes_ints", False)))

    def detach(self) -> None:
        device_named(self).detach()


def device_named(device: Device | str | None) -> _core.Device:
    if device is None:
        return _core.Device()
    return _core.Device(device.name if isinstance(device, Device) else str(device))

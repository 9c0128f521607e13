"""Devices, and arrays in their memory."""

import copyreg
import json
from typing import Any

from smalti import _native
from smalti._native import DeviceArray

_opened: dict[tuple[str, int], _native.Device] = {}


def open_device(name: str, threads: int | None) -> _native.Device:
    """The same object each time, until it is lost, since arrays and functions must share it."""
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    key = name, threads if threads and name == "cpu" else 0
    known = _opened.get(key)
    if known and not known.is_lost:
        return known
    fresh = _native.Device(*key)
    # Another thread may have opened it meanwhile.
    if _opened.get(key) is known:
        _opened[key] = fresh
    return _opened[key]


def get_arguments(device: _native.Device) -> tuple[str, int | None]:
    """What `open_device` takes to give `device`."""
    return device.name, device.threads or None


def place(
    device: str | None, threads: int | None, resident: _native.Device | None
) -> tuple[str, int | None]:
    """Fills in what a caller has left open from where its arrays are, or else as the CPU."""
    if resident and device in (None, resident.name):
        return resident.name, (resident.threads or None) if threads is None else threads
    return "cpu" if device is None else device, threads


def devices() -> dict[str, str]:
    """The model of each device, by its name."""
    return dict(_native.devices())


def describe(device: str) -> dict[str, Any]:
    """The features and limits for which `device` is compiled."""
    description: dict[str, Any] = json.loads(open_device(device, None).description)
    return description


def to_device(array: object, device: str, threads: int | None = None) -> DeviceArray:
    """A copy that stays on `device`. A call that is given one leaves its results there too."""
    return open_device(device, threads).upload(array)


copyreg.pickle(DeviceArray, lambda own: (to_device, (own.numpy(), *get_arguments(own._device))))

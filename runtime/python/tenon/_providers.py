"""Execution providers and devices, of which tenon has only the CPU."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import InvalidArgument, Unsupported

CPU_PROVIDER = "CPUExecutionProvider"

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]
ProviderOptions = Sequence[Mapping[str, Any]]


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def other_providers(providers: Providers | None) -> list[str]:
    """The names among them that are not the CPU's."""
    listed = [providers] if isinstance(providers, str) else providers or ()
    for provider in listed:
        if not isinstance(provider, str | tuple | list) or not provider:
            raise InvalidArgument(f"a provider is a name, or a name with options, not {provider!r}")
    names = [provider if isinstance(provider, str) else provider[0] for provider in listed]
    return [name for name in names if name != CPU_PROVIDER]


def warn_of_other_providers(providers: Providers | None) -> None:
    for name in other_providers(providers):
        warnings.warn(f"tenon has no {name}, and runs on the CPU", stacklevel=3)


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise Unsupported(f"tenon has no memory on the device {device_type!r}, only on 'cpu'")

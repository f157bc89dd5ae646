"""Runs a model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._arrays import Array, from_buffer, from_datum, to_buffer, to_datum
from ._descriptions import ModelMetadata, NodeArg, describe_all
from ._options import CPU_PROVIDER, RunOptions, SessionOptions, Source, native_source
from ._reports import PipelineReport, Violation

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


def _warn_of_other_providers(providers: Providers | None) -> None:
    for provider in providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != CPU_PROVIDER:
            warnings.warn(f"tenon has no {name}, and runs on the CPU", stacklevel=3)


class InferenceSession:
    """A model that is optimized and ready to run. Several threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
    ) -> None:
        _warn_of_other_providers(providers)
        self._options = sess_options or SessionOptions()
        self._native_options = self._options._to_native(disabled_optimizers or ())
        self._session = _native.Session.create(native_source(path_or_bytes), self._native_options)
        self._input_types = {port.name: port.type for port in self._session.inputs()}
        self._output_names = [port.name for port in self._session.outputs()]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
        *,
        output_buffers: Mapping[str, Array] | None = None,
    ) -> list[Any]:
        """Gives the named outputs, or all of them, without holding the GIL meanwhile.

        A tensor is an array, a sequence a list, a map a dict, and an absent optional is None. An
        array must have the model's element type, and is not copied if it is contiguous. The
        outputs share memory with nothing, but that one with a buffer is written to its start, and
        is a view of it. A buffer may be larger than needed, and may be an input.
        """
        if isinstance(output_names, str):
            raise TypeError(f"output_names is a list, as in [{output_names!r}], or None")
        feeds = [
            (name, to_datum(name, value, self._input_types.get(name)))
            for name, value in input_feed.items()
        ]
        stop = run_options._stop if run_options else None
        names = list(output_names or ())
        arrays = output_buffers or {}
        buffers = [(name, to_buffer(name, array)) for name, array in arrays.items()]
        if run_options and run_options.profile:
            with run_options.profile._lock:
                data = self._session.run(feeds, names, buffers, stop, run_options.profile._profile)
        else:
            data = self._session.run(feeds, names, buffers, stop, None)
        return [
            from_buffer(name, datum, arrays[name]) if name in arrays else from_datum(datum)
            for name, datum in zip(names or self._output_names, data, strict=True)
        ]

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that have no default."""
        return describe_all([port for port in self._session.inputs() if not port.has_default])

    def get_overridable_initializers(self) -> list[NodeArg]:
        return describe_all([port for port in self._session.inputs() if port.has_default])

    def get_outputs(self) -> list[NodeArg]:
        return describe_all(self._session.outputs())

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(*self._session.metadata())

    def get_report(self) -> PipelineReport:
        return PipelineReport(self._session.report())

    def get_violations(self) -> list[Violation]:
        return self.get_report().violations

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        _warn_of_other_providers(providers)

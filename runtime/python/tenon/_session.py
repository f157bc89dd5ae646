"""Runs a model."""

import contextlib
import re
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from . import _background, _config_entries
from ._arrays import Array, from_buffer, from_datum, to_buffer, to_datum
from ._descriptions import ModelMetadata, NodeArg, describe, describe_all
from ._errors import InvalidArgument, Unsupported
from ._io_binding import IOBinding
from ._loading import create_session
from ._options import NativeOptions, Source, native_source
from ._profiling import SessionProfiler
from ._providers import CPU_PROVIDER, ProviderOptions, Providers, warn_of_other_providers
from ._reports import PipelineReport, Violation
from ._session_options import RunOptions, SessionOptions
from ._values import OrtValue, unwrapped


def _require_type(value: object, kind: type, argument: str) -> None:
    if not isinstance(value, kind):
        given = f"{type(value).__module__}.{type(value).__name__}"
        raise TypeError(f"{argument} must be tenon's {kind.__name__}, not a {given}")


def _disabled_names(given: Iterable[str] | None, options: SessionOptions) -> list[str]:
    entry = options._entries.get(_config_entries.DISABLED_OPTIMIZERS, "")
    return [*([given] if isinstance(given, str) else given or ()), *re.findall(r"[^,; ]+", entry)]


class InferenceSession:
    """A model that is optimized and ready to run. Several threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
        enable_fallback: bool | int = True,
        read_config_from_model: bool | int = False,
    ) -> None:
        warn_of_other_providers(providers)
        if int(read_config_from_model):
            raise Unsupported("read_config_from_model: tenon takes options only from sess_options")
        options = SessionOptions() if sess_options is None else sess_options
        _require_type(options, SessionOptions, "sess_options")
        self._sess_options = options
        source = native_source(path_or_bytes)
        self._model_path = source if isinstance(source, str) else None
        self._native_options = self._configure(
            source, _disabled_names(disabled_optimizers, options)
        )
        profiler = (
            SessionProfiler(options.profile_file_prefix) if options.enable_profiling else None
        )
        with profiler.span("session_initialization") if profiler else contextlib.nullcontext():
            self._session = create_session(source, options, self._native_options)
        self._input_types = {port.name: port.type for port in self._session.inputs()}
        self._output_types = {port.name: port.type for port in self._session.outputs()}
        self._output_names = [port.name for port in self._session.outputs()]
        self._profiler = profiler
        self._profiling_start_time_ns = profiler.start_time_ns if profiler else 0
        if profiler:
            self._write_profile_at_last = weakref.finalize(self, profiler.write_unless_inherited)

    def _configure(self, source: str | bytes, disabled: list[str]) -> NativeOptions:
        return self._sess_options._to_native(disabled, self._sess_options.dims)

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
        return self._prepare(output_names, input_feed, run_options, output_buffers or {})()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        outputs = self._prepare(output_names, input_dict_ort_values, run_options, {})()
        return list(map(self._wrap, output_names or self._output_names, outputs))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        _require_type(iobinding, IOBinding, "iobinding")
        iobinding._run(self, run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(outputs, user_data, error)`.

        The error is empty on success. The input arrays must not change until then.
        """
        if not callable(callback):
            raise TypeError(f"the callback must be a function, not a {type(callback).__name__}")
        run = self._prepare(output_names, input_feed, run_options, {})

        def task() -> None:
            try:
                outputs, message = run(), ""
            except Exception as error:
                outputs, message = [], str(error) or repr(error)
            callback(outputs, user_data, message)

        _background.submit(task)

    def _prepare(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        options: RunOptions | None,
        arrays: Mapping[str, Array],
    ) -> Callable[[], list[Any]]:
        """Reads the arguments now, and gives the run."""
        if isinstance(output_names, str):
            raise TypeError(f"output_names is a list, as in [{output_names!r}], or None")
        if options is not None:
            _require_type(options, RunOptions, "run_options")
        feeds = [
            (name, to_datum(name, unwrapped(value), self._input_types.get(name)))
            for name, value in input_feed.items()
        ]
        names = list(output_names or ())
        buffers = [(name, to_buffer(name, array)) for name, array in arrays.items()]
        stop, profile = (options._stop, options.profile) if options else (None, None)
        profiler = self._profiler
        if profile and profiler:
            raise InvalidArgument("a run cannot have a profile while enable_profiling is in effect")

        def run() -> list[Any]:
            if profile:
                with profile._lock:
                    data = self._session.run(feeds, names, buffers, stop, profile._profile)
            elif profiler:
                with profiler.span("model_run") as nodes:
                    data = self._session.run(feeds, names, buffers, stop, nodes)
            else:
                data = self._session.run(feeds, names, buffers, stop, None)
            return [
                from_buffer(name, datum, arrays[name]) if name in arrays else from_datum(datum)
                for name, datum in zip(names or self._output_names, data, strict=True)
            ]

        return run

    def _wrap(self, name: str, output: object) -> OrtValue:
        return OrtValue(output, describe(name, self._output_types[name]).type)

    def end_profiling(self) -> str:
        """Writes the profile and gives the file's name, which is empty if none was being taken."""
        profiler, self._profiler = self._profiler, None
        if profiler is None:
            return ""
        self._write_profile_at_last.detach()
        return profiler.write()

    def get_profiling_start_time_ns(self) -> int:
        return self._profiling_start_time_ns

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
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        warn_of_other_providers(providers)

    def enable_fallback(self) -> None:
        """With one provider, there is nothing to fall back to."""

    def disable_fallback(self) -> None:
        """With one provider, there is nothing to fall back to."""

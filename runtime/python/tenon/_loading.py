"""Makes the native session, with what onnxruntime's options say about files and weights."""

import os

from . import _config_entries, _native
from ._descriptions import declared_interface
from ._errors import InvalidArgument, InvalidGraph, InvalidProtobuf, NoSuchFile
from ._protos import replace_initializers, require_onnx, save_with_external_data
from ._session_options import SessionOptions

_DEFAULT_SAVED_DATA_THRESHOLD = "1024"


def _with_weights(source: str | bytes, options: SessionOptions) -> tuple[str | bytes, str]:
    """The model with the options' initializers, and the folder of its external data."""
    folder = options._entries.get(_config_entries.DATA_FOLDER, "")
    if isinstance(source, str) and (folder or options._initializers):
        folder = folder or os.path.dirname(os.path.abspath(source))
        try:
            with open(source, "rb") as file:
                source = file.read()
        except OSError as error:
            raise InvalidArgument(f"{error.filename}: {error.strerror}") from None
    if isinstance(source, bytes) and options._initializers:
        require_onnx("add_initializer")
        source = replace_initializers(source, options._initializers)
    return source, folder


def _kind_of_failure(source: str | bytes) -> type[InvalidArgument]:
    if isinstance(source, str) and not os.path.exists(source):
        return NoSuchFile
    return InvalidGraph if declared_interface(source) else InvalidProtobuf


def _saved_data(options: SessionOptions) -> tuple[str, int] | None:
    """The file for the saved model's weights, and the least size of one that goes there."""
    name = options._entries.get(_config_entries.SAVED_DATA_FILE)
    if not name or not options.optimized_model_filepath:
        return None
    key = _config_entries.SAVED_DATA_THRESHOLD
    threshold = options._entries.get(key, _DEFAULT_SAVED_DATA_THRESHOLD)
    if not threshold.isdecimal():
        raise InvalidArgument(f"{key} is a number of bytes, not {threshold!r}")
    require_onnx(_config_entries.SAVED_DATA_FILE)
    return name, int(threshold)


def _move_weights(path: str, name: str, threshold: int) -> None:
    import onnx

    model = onnx.load(path, load_external_data=False)
    had_data_file = any(map(onnx.external_data_helper.uses_external_data, model.graph.initializer))
    onnx.load_external_data_for_model(model, os.path.dirname(path))
    if had_data_file:
        os.remove(f"{path}.data")
    save_with_external_data(model, path, name, threshold)


def create_session(
    source: str | bytes, options: SessionOptions, native: _native.Options
) -> _native.Session:
    saved_data = _saved_data(options)
    try:
        model, folder = _with_weights(source, options)
        session = _native.Session.create(model, native, folder)
    except InvalidArgument as error:
        raise _kind_of_failure(source)(*error.args) from None
    if saved_data:
        _move_weights(os.fspath(options.optimized_model_filepath), *saved_data)
    return session

"""Files in Python that offer transformers and operators."""

import os
import sys
import types
from collections.abc import Iterable
from pathlib import Path

from . import _native
from ._errors import InvalidArgument, describe
from ._operators import Operator
from ._transformers import Transformer, definitions

Extension = Transformer | Operator


def load_plugin(path: str | os.PathLike[str]) -> list[Extension]:
    """Runs the file, and gives the transformers and operators that it defines, or imports by name.

    The modules beside it can be imported.
    """
    file = Path(path).absolute()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InvalidArgument(f"the plugin {path} cannot be read: {error.strerror}") from None
    module = types.ModuleType(f"tenon_plugin_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    made: list[tuple[Extension, object]] = []
    token = definitions.set(made)
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        raise InvalidArgument(f"the plugin {path} failed: {describe(error)}") from None
    finally:
        definitions.reset(token)
    own = [item for item, code in made if getattr(code, "__module__", "") == module.__name__]
    named = [item for item in vars(module).values() if isinstance(item, Extension)]
    if not own and not named:
        raise InvalidArgument(f"the plugin {path} defines no transformer and no operator")
    return list(dict.fromkeys([*named, *own]))


def add_extensions(extensions: Iterable[Extension], options: _native.Options) -> None:
    """The options do not keep them alive."""
    for extension in extensions:
        extension._add_to(options)

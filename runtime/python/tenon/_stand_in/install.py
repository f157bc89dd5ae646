"""Puts tenon's modules in the place of onnxruntime's."""

import functools
import importlib.machinery
import os
import sys
from collections.abc import Mapping
from types import ModuleType

from . import names
from .original import Original, find_original, has_submodule
from .type_helper import TypeHelper

# The children of multiprocessing inherit `sys.path`, however they are started.
_PATH_ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")
_MARK = "__tenon__"


@functools.cache
def _original() -> Original | None:
    return find_original(_PATH_ENTRY)


def _missing_name(module: ModuleType, name: str) -> object:
    original = _original()
    # Python asks for a submodule as an attribute before it imports it.
    if name.startswith("_") or has_submodule(vars(module).get("__path__", []), name):
        raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
    found = original.lend(module.__name__, name) if original else None
    if found is None:
        raise AttributeError(f"tenon stands in for {module.__name__}, and has no '{name}'")
    return found


def _fill(
    module: ModuleType, contents: Mapping[str, object], folders: list[str] | None = None
) -> ModuleType:
    """Registers the module with these contents. With folders, it is a package."""
    name = module.__name__
    spec = importlib.machinery.ModuleSpec(name, None, origin=vars(module).get("__file__"))
    spec.submodule_search_locations = folders
    vars(module).update(contents, __spec__=spec, __package__=spec.parent, __loader__=None)
    if folders is not None:
        module.__path__ = folders
    sys.modules[name] = module
    if "." in name:
        parent, _, child = name.rpartition(".")
        setattr(sys.modules[parent], child, module)
    return module


def _replaced_objects() -> dict[tuple[str, int], tuple[object, object]]:
    """Each real object with tenon's, by its name and identity."""
    pairs = {}
    for module, contents in {"onnxruntime": names.PUBLIC, **names.CAPI_MODULES}.items():
        for name, real in getattr(sys.modules.get(module), "__dict__", {}).items():
            if name in contents:
                pairs[name, id(real)] = real, contents[name]
    return pairs


def _rebind(pairs: Mapping[tuple[str, int], tuple[object, object]]) -> None:
    """Redoes each `from onnxruntime import X` that another module has made."""
    wanted = {name for name, _ in pairs}
    for module_name, module in list(sys.modules.items()):
        # Real sessions that exist still need the real package's internals.
        if not issubclass(type(module), ModuleType) or module_name.startswith("onnxruntime.capi"):
            continue
        # Any ordinary access would make a lazy module load.
        variables = object.__getattribute__(module, "__dict__")
        for name in wanted & variables.keys():
            if pair := pairs.get((name, id(variables[name]))):
                variables[name] = pair[1]


def _emptied_package() -> ModuleType:
    """The module that `import onnxruntime` has given so far, with only its submodules left."""
    package = sys.modules.get("onnxruntime") or ModuleType("onnxruntime")
    for name, value in list(vars(package).items()):
        if not name.startswith("__") and not isinstance(value, ModuleType):
            delattr(package, name)
    return package


def replace_onnxruntime() -> None:
    """Makes `import onnxruntime` give sessions that run on tenon, in this process and in the
    children that multiprocessing starts. Calling it again does nothing.

    If the real package is installed, what tenon lacks still comes from it. If it was imported
    before, the module and the names that were imported from it become tenon's. A session that
    stays on the real runtime is reported with a RuntimeWarning.
    """
    if getattr(sys.modules.get("onnxruntime"), _MARK, False):
        return
    is_first_call = _original.cache_info().currsize == 0
    original = _original()
    if is_first_call and original:
        original.warn_of_real_sessions()
    elif is_first_call:
        from .distribution import Finder

        sys.meta_path.append(Finder())
    if _PATH_ENTRY not in sys.path:
        sys.path.insert(0, _PATH_ENTRY)
    _rebind(_replaced_objects())

    version = (original and original.version()) or names.VERSION
    about = {"__version__": version, "get_version_string": lambda: version, _MARK: True}
    package = _emptied_package()
    package.__file__ = (
        original.init_file if original else os.path.join(_PATH_ENTRY, "onnxruntime.py")
    )
    # Some clients look for files in the package's first folder.
    modules = [_fill(package, names.PUBLIC | about, [original.folder if original else _PATH_ENTRY])]
    _fill(ModuleType("onnxruntime.capi"), {}, [original.capi_folder] if original else [])
    modules += [_fill(ModuleType(name), contents) for name, contents in names.CAPI_MODULES.items()]
    if original is None:
        _fill(ModuleType("onnxruntime.transformers"), {}, [])
        _fill(ModuleType("onnxruntime.transformers.io_binding_helper"), {"TypeHelper": TypeHelper})
    for module in modules:
        vars(module)["__getattr__"] = functools.partial(_missing_name, module)

"""The real onnxruntime, where it is installed. Its library is loaded only if a name needs it."""

import functools
import gc
import importlib.machinery
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from .names import NATIVE_MODULE, WRAPPER_MODULE

# These would make a session of the real runtime, or would set something that tenon never reads.
_WITHHELD = ("ModelPackage", "Session", "get_ep_devices", "register_", "set_", "unregister_")
_STILL_REAL = "onnxruntime, since {} before tenon.replace_onnxruntime() was called"


def has_submodule(folders: Sequence[str], name: str) -> bool:
    return importlib.machinery.PathFinder.find_spec(name, folders) is not None


def _warn_of_new_sessions(session_class: Any) -> None:
    initialize = session_class.__init__

    @functools.wraps(initialize)
    def warn_and_initialize(*arguments: object, **keywords: object) -> None:
        message = "this session runs on " + _STILL_REAL.format("its class was taken")
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        initialize(*arguments, **keywords)

    session_class.__init__ = warn_and_initialize


class Original:
    def __init__(self, init_file: str, imported: Mapping[str, ModuleType]) -> None:
        self.init_file = init_file
        self.folder = os.path.dirname(init_file)
        self.capi_folder = os.path.join(self.folder, "capi")
        self._modules = dict(imported)

    def version(self) -> str | None:
        with open(self.init_file, encoding="utf-8") as file:
            found = re.search(r"^__version__ = [\"'](.+)[\"']", file.read(), re.MULTILINE)
        return found[1] if found else None

    def warn_of_real_sessions(self) -> None:
        """Of those that exist, and from now on of each that a leftover reference makes."""
        session_class = getattr(self._modules.get(WRAPPER_MODULE), "InferenceSession", None)
        if session_class is None:
            return
        _warn_of_new_sessions(session_class)
        gc.collect()
        if count := sum(session_class in type(item).__mro__ for item in gc.get_objects()):
            message = f"{count} session(s) stay on " + _STILL_REAL.format("they were made")
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def lend(self, module: str, name: str) -> object | None:
        """What the real module has under a name that tenon lacks."""
        if name.startswith(_WITHHELD):
            return None
        native = self._load(NATIVE_MODULE)
        if module in ("onnxruntime", WRAPPER_MODULE):
            wrapper = self._load(WRAPPER_MODULE)
            # Its import of the native module found the stand-in.
            vars(wrapper)["C"] = native
            if getattr(vars(wrapper).get(name), "__module__", None) == WRAPPER_MODULE:
                return getattr(wrapper, name, None)
        return getattr(native, name, None)

    def _load(self, name: str) -> ModuleType:
        if name not in self._modules:
            spec = importlib.machinery.PathFinder.find_spec(name, [self.capi_folder])
            if spec is None or spec.loader is None:
                raise ImportError(f"the onnxruntime in {self.folder} has no {name}")
            # An extension module takes over the entry of its name, or fills the module there.
            stand_in = sys.modules.pop(name)
            try:
                module = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(module)
            finally:
                sys.modules[name] = stand_in
            self._modules[name] = module
        return self._modules[name]


def find_original(own_folder: str) -> Original | None:
    """Looks among the imported modules, and then on `sys.path` without `own_folder`."""
    imported = sys.modules.get("onnxruntime")
    spec = getattr(imported, "__spec__", None)
    if spec is None or not spec.submodule_search_locations:
        folders = [folder for folder in sys.path if folder != own_folder]
        spec = importlib.machinery.PathFinder.find_spec("onnxruntime", folders)
    # A folder that an uninstall left behind has no origin.
    if spec is None or not spec.origin or not spec.submodule_search_locations:
        return None
    names = [name for name in (NATIVE_MODULE, WRAPPER_MODULE) if sys.modules.get(name)]
    return Original(spec.origin, {name: sys.modules[name] for name in names})

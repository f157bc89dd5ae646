"""Lets `importlib.metadata` see an onnxruntime where none is installed."""

import importlib.metadata
import os
from collections.abc import Iterable
from pathlib import Path

from .names import VERSION

_FILES = {
    "METADATA": f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {VERSION}\n"
    "Summary: tenon, standing in for onnxruntime\n",
    "top_level.txt": "onnxruntime\n",
}


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return _FILES.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / "path" / path


class Finder(importlib.metadata.DistributionFinder):
    """For `sys.meta_path`."""

    def find_spec(self, *arguments: object, **keywords: object) -> None:
        return None

    def find_distributions(
        self, context: importlib.metadata.DistributionFinder.Context | None = None
    ) -> Iterable[importlib.metadata.Distribution]:
        name = context.name if context else None
        return [_Distribution()] if name is None or name.lower() == "onnxruntime" else []

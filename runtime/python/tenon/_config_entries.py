"""What becomes of each of onnxruntime's config entries for a session or a run."""

import re

from ._errors import Unsupported, logger

DATA_FOLDER = "session.model_external_initializers_file_folder_path"
DISABLED_OPTIMIZERS = "optimization.disable_specified_optimizers"
SAVED_DATA_FILE = "session.optimized_model_external_initializers_file_name"
SAVED_DATA_THRESHOLD = "session.optimized_model_external_initializers_min_size_in_bytes"
_HONOURED = (DATA_FOLDER, DISABLED_OPTIMIZERS, SAVED_DATA_FILE, SAVED_DATA_THRESHOLD)

# The only value that each may have, and what any other asks for.
_FIXED = {
    "ep.context_enable": ("0", "a compiled model"),
    "session.collect_node_memory_stats_to_file": ("", "statistics of each node's memory"),
    "session.compile_only": ("0", "a compiled model"),
    "session.disable_cpu_ep_fallback": ("0", "another provider than the CPU"),
    "session.gqa_value_layout": ("BNSH", "another layout of the cache"),
    "session.load_model_format": ("ONNX", "the ORT format"),
    "session.save_model_format": ("ONNX", "the ORT format"),
    "session.strict_shape_type_inference": ("0", "an error for each stale shape in the model"),
}

# These tune onnxruntime's threads, memory, kernels and optimizers, or other providers.
_HINTS = re.compile(
    r"(ep|memory|mlas|optimization)\..*|disable_synchronize_execution_providers|gpu_graph_id"
    r"|session\.(inter_op|intra_op|prepack|qdq|use_).*|session\..*(_qdq|qdq_|prepack|spinning).*"
    r"|session\.(allow_released_opsets_only|disable_aot_function_inlining|dynamic_block_base"
    r"|set_denormal_as_zero|x64quantprecision)"
)


def vet(key: str, value: str) -> None:
    """Raises for an entry that cannot be honoured, and warns of one that is not known."""
    if not isinstance(key, str) or not isinstance(value, str):
        raise TypeError(f"a config entry is two strings, not {key!r} and {value!r}")
    if key in _FIXED:
        allowed, asked = _FIXED[key]
        if value not in ("", allowed):
            raise Unsupported(f"{key}={value} asks for {asked}, which tenon cannot give")
    elif key not in _HONOURED and not _HINTS.fullmatch(key):
        logger.warning("tenon does not know the config entry %s, which has no effect", key)

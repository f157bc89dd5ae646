"""The models of the comparison, and the inputs on which they are timed."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from peer import open_session
from process import Failure

Feeds = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Model:
    about: str
    fetch: Callable[[Path], Path]  # given a folder of its own, which is kept between comparisons
    feeds: Callable[[Path], Feeds]  # given the model


def downloaded(repository: str, file: str) -> Callable[[Path], Path]:
    return lambda _: Path(hf_hub_download(repository, file))


def exported(*arguments: str | Path) -> Callable[[Path], Path]:
    """By Python with these arguments, and then the folder to write model.onnx in."""

    def fetch(folder: Path) -> Path:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                (written := Path(scratch, "model")).mkdir()
                command = [sys.executable, *arguments, written]
                result = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
                if result.returncode != 0:
                    raise Failure(f"its export failed:\n{result.stderr[-1000:]}")
                written.rename(folder)
        return folder / "model.onnx"

    return fetch


def noise(*dims: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(dims, np.float32)


def tokens(count: int, below: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(1, below, (1, count))


def sentence(_: Path) -> Feeds:
    ids = tokens(128, 30000)
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def phonemes(_: Path) -> Feeds:
    without_noise = np.array([0, 1, 0], np.float32)
    return {"input": tokens(48, 100), "input_lengths": np.array([48]), "scales": without_noise}


def image(_: Path) -> Feeds:
    return {"image": noise(1, 3, 224, 224)}


def next_token(model: Path) -> Feeds:
    """The step after a prompt of 128 tokens, whose cache onnxruntime computes."""
    session, ids = open_session(str(model), threads=0), tokens(129, 8000)
    types = {given.name: given.type for given in session.get_inputs()}

    def step(first: int, end: int, past: Feeds) -> Feeds:
        feeds: Feeds = {
            "input_ids": ids[:, first:end],
            "attention_mask": np.ones((1, end), np.int64),
        }
        if "position_ids" in types:
            feeds["position_ids"] = np.arange(first, end)[None]
        return feeds | past

    names = [name for name in types if name.startswith("past_key_values")]
    empty = np.zeros((1, 3, 0, 64), np.float16 if "16" in types[names[0]] else np.float32)
    presents = [name.replace("past_key_values", "present") for name in names]
    cache = session.run(presents, step(0, 128, dict.fromkeys(names, empty)))
    return step(128, 129, dict(zip(names, cache, strict=True)))


def classifier(repository: str) -> Model:
    fetch = exported(Path(__file__).with_name("export.py"), repository)
    return Model(f"{repository}, one 224 x 224 image", fetch, image)


def language_model(precision: str) -> Model:
    repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
    builder = ("-m", "onnxruntime_genai.models.builder", "--extra_options", "hf_token=false")
    # What it writes in float16 for the CPU has false shapes, on which onnxruntime fails.
    target = "cuda" if precision == "fp16" else "cpu"
    fetch = exported(*builder, "-m", repository, "-p", precision, "-e", target, "-o")
    return Model(f"{repository} in {precision}, one token after 128", fetch, next_token)


MINILM = "Xenova/all-MiniLM-L6-v2"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

MODELS = {
    "minilm": Model(f"{MINILM}, 128 tokens", downloaded(MINILM, "onnx/model.onnx"), sentence),
    "minilm-int8": Model(
        "the same, quantized", downloaded(MINILM, "onnx/model_quantized.onnx"), sentence
    ),
    "piper": Model(
        "rhasspy/piper-voices, en_US-ljspeech-medium, 48 phonemes",
        downloaded("rhasspy/piper-voices", VOICE),
        phonemes,
    ),
    "resnet50": classifier("microsoft/resnet-50"),
    "vit-base": classifier("google/vit-base-patch16-224"),
    **{f"smollm2-{precision}": language_model(precision) for precision in ("fp32", "fp16", "int4")},
}

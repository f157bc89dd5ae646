"""Exports a published image classifier, for batches of one image of 224 x 224 pixels.

usage: export.py REPOSITORY FOLDER
"""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForImageClassification

if __name__ == "__main__":
    repository, folder = sys.argv[1:]
    torch.onnx.export(
        AutoModelForImageClassification.from_pretrained(repository).eval(),
        (torch.zeros(1, 3, 224, 224),),
        Path(folder, "model.onnx"),
        input_names=["image"],
        external_data=False,
        optimize=False,  # that is the job of the tools that are compared
    )

"""Reads the state dicts that the C2FViT authors' code saves."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

import torch

# The authors' name, with the stage number in its group; ours; and the index here of their stage 1.
_NAMES = (
    (r"patch_embed_(\d)_xy\.proj\.", "embed.", 0),
    (r"stage_(\d)\.", "blocks.", 0),
    (r"head_(\d)\.", "head.", 0),
    (r"squeeze_(\d)\.", "squeeze.", 1),
)


def _renamed(name: str) -> str:
    name = name.removeprefix("module.")  # From DataParallel.
    for theirs, ours, first in _NAMES:
        if match := re.match(theirs, name):
            return f"stages.{int(match[1]) - 1 + first}.{ours}{name[match.end() :].replace('dwconv.dwconv', 'dwconv')}"
    return name


def read_official_checkpoint(path: str | os.PathLike[str]) -> tuple[dict[str, torch.Tensor], int, int]:
    """The weights under this package's names, then the network's width and depth."""
    stored = torch.load(path, map_location="cpu", weights_only=True)
    if not isinstance(stored, Mapping) or not any("patch_embed_1_xy.proj.weight" in str(name) for name in stored):
        raise ValueError(
            f"{path} is not a checkpoint of the C2FViT authors' code: it has no 'patch_embed_1_xy.proj.weight'. "
            "Load weights that were saved from C2FViTAffine with load_state_dict."
        )
    weights = {_renamed(name): value for name, value in stored.items()}
    depth = sum(bool(re.fullmatch(r"stages\.0\.blocks\.\d+\.attn\.q\.weight", name)) for name in weights)
    return weights, len(weights["stages.0.embed.weight"]), depth

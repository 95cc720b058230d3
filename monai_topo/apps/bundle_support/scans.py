"""The files of the affine registration bundle."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from tqdm import tqdm

from monai_topo.apps.bundle_support.folders import Cases, Folder, image_folder, list_dataset, write_generated
from monai_topo.apps.registration import register_files
from monai_topo.data import create_head_phantom, random_thetas
from monai_topo.geometry.fields import warp_by_theta
from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid
from monai_topo.io import read_image
from monai_topo.metrics import compute_dsc30, compute_label_dice
from monai_topo.networks.affine_network import AffineNetwork
from monai_topo.registration import network_input, register
from monai_topo.utils.checks import require_choice
from monai_topo.utils.files import written_whole

# Scoring every pair of a large data set would take hours.
_MOST_SCORED_PAIRS = 200


def generate_heads(bundle_root: Folder, spatial_dims: int) -> str:
    """The folder of a data set of synthetic heads in random poses."""
    require_choice("spatial_dims", spatial_dims, (2, 3))

    def draw(random: np.random.Generator) -> tuple[MetaTensor, MetaTensor]:
        image, labels = create_head_phantom((96, 96) if spatial_dims == 2 else (48, 48, 48), seed=random)
        pose = random_thetas(1, spatial_dims, 15, generator=torch.Generator().manual_seed(int(random.integers(10**9))))
        shares = warp_by_theta((labels == torch.arange(8).view(-1, *[1] * spatial_dims))[None].float(), pose)
        return MetaTensor(warp_by_theta(image[None], pose)[0]), MetaTensor(shares.argmax(1))

    return write_generated(Path(bundle_root, f"generated_{spatial_dims}d"), draw)


def _pair_count(cases: int, has_template: bool) -> int:
    return cases if has_template else cases * (cases - 1)


def _pair_at(index: int, scans: Sequence[Any], template: Any) -> tuple[Any, Any]:
    """Each scan with the template, or else with the next scan, then with the one after that, and so on."""
    step, moving = divmod(index, len(scans))
    return scans[moving], template or scans[(moving + step + 1) % len(scans)]


class ScanPairs(Sequence):
    """Pairs as the network sees them: ``"moving"``, ``"fixed"``, and with ``labels`` both with ``"_label"`` too."""

    def __init__(self, cases: Cases, template: dict[str, str] | None, network: AffineNetwork, labels: bool) -> None:
        def prepared(case: dict[str, str]) -> dict[str, torch.Tensor]:
            view = network_input(case["image"], network)
            if not labels:
                return {"": view.as_tensor()}
            if not case.get("label"):
                raise ValueError(
                    f"{case['image']} has no label map, which semi_supervised needs. A template's is template_labels."
                )
            label_map = resample_onto(read_image(case["label"], labels=True), VoxelGrid.of(view), np.eye(4), "nearest")
            return {"": view.as_tensor(), "_label": label_map.float()}

        self.scans, self.template = [prepared(case) for case in tqdm(cases, "reading")], template and prepared(template)

    def __len__(self) -> int:
        return _pair_count(len(self.scans), bool(self.template))

    def __getitem__(self, index: Any) -> Any:
        pair = zip(("moving", "fixed"), _pair_at(range(len(self))[index], self.scans, self.template), strict=True)
        return {role + suffix: image for role, scan in pair for suffix, image in scan.items()}


def _score_pair(moving: dict[str, str], fixed: dict[str, str], network: AffineNetwork, refine: bool) -> dict[str, Any]:
    result = register(moving["image"], fixed["image"], network=network, refine=refine)
    scores = {"similarity_before": result.similarity_before, "similarity": result.similarity_after}
    if moving.get("label") and fixed.get("label"):
        source, target = (read_image(case["label"], labels=True) for case in (moving, fixed))
        for name, matrix in (("dice_before", np.eye(4)), ("dice", result.matrix)):
            warped = resample_onto(source, VoxelGrid.of(target), matrix, "nearest")
            scores[name] = compute_label_dice(warped, target).nan_to_num().item()
    return scores


def score_network(
    network: AffineNetwork, cases: Cases, template: dict[str, str] | None, refine: bool, out: Folder
) -> dict[str, float]:
    """Register pairs at full resolution, and write ``metrics.json`` with each pair's scores and their means."""
    count = min(_pair_count(len(cases), bool(template)), max(_MOST_SCORED_PAIRS, len(cases)))
    if not count:
        raise ValueError("The data set has one image; expected two or more, or a template.")
    pairs = [_pair_at(index, cases, template) for index in range(count)]
    scores = [_score_pair(moving, fixed, network, refine) for moving, fixed in tqdm(pairs, unit="pair")]
    means = {name: float(np.mean([row[name] for row in scores])) for name in scores[0]}
    if "dice" in means:
        means["dsc30"] = compute_dsc30([row["dice"] for row in scores]).item()
    rows = [{"moving": a["image"], "fixed": b["image"], **row} for (a, b), row in zip(pairs, scores, strict=True)]
    with written_whole(Path(out, "metrics.json")) as temporary:
        temporary.write_text(json.dumps({"mean": means, "pairs": rows}, indent=2))
    return means


def register_dataset(
    network: AffineNetwork, dataset: Folder, fixed: str | None, refine: bool, out: Folder, overwrite: bool
) -> None:
    """``monai-topo register`` with the network, from each image to ``fixed``, by default the first image."""
    first = list_dataset(dataset)[0]
    paths = {"moving": image_folder(dataset), "fixed": Path(fixed or first["image"])}
    if "label" in first:
        depth = len(Path(first["image"]).relative_to(paths["moving"]).parts)
        paths["labels"] = Path(first["label"]).parents[depth - 1]
    if not register_files(paths, Path(out), "affine", overwrite, network, refine):
        raise ValueError("Some cases failed. They are listed above.")

"""The wide benchmark's scans, and all that takes them."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path

import monai
import nibabel
import numpy as np
import torch
from monai.data import MetaTensor
from monai.networks.blocks import Warp
from nibabel.processing import resample_from_to
from torch.nn import functional

import monai_topo
from benchmarks import peers
from benchmarks.c2fvit import PlainStage
from benchmarks.losses import backward_through
from benchmarks.measure import Contest, quiet_command
from benchmarks.transforms import stock_center_of_mass, stock_pyramid
from monai_topo.data import create_head_phantom
from monai_topo.io import write_image

INPUTS = {
    "tiny": (1, 1, 44, 36),
    "usual": (1, 1, 84, 100, 78),
    "ten times": (1, 1, 181, 217, 167),
    "slab": (1, 1, 190, 220, 14),
    "batch": (48, 1, 76, 68),
    "picture": (1, 1, 720, 610),
}


def _stock_ncc(warped: torch.Tensor, fixed: torch.Tensor) -> torch.Tensor:
    return sum(
        monai.losses.LocalNormalizedCrossCorrelationLoss(fixed.ndim - 2, 7 - 2 * level)(
            *(
                functional.interpolate(each, scale_factor=0.5**level, mode="area") if level else each
                for each in (warped, fixed)
            )
        )
        / 2**level
        for level in range(3)
    )


def _models(moving: torch.Tensor, fixed: torch.Tensor) -> Iterator[Contest]:
    dims, pair, warp = moving.ndim - 2, torch.cat([moving, fixed], 1), Warp(padding_mode="zeros")
    losses = monai_topo.MultiResolutionNCCLoss(dims), _stock_ncc
    yield "MultiResolutionNCCLoss", *(backward_through(loss, moving.clone(), fixed) for loss in losses)
    losses = monai_topo.RegistrationLoss(dims), lambda ddf, _: _stock_ncc(warp(moving, ddf), fixed)
    yield (
        "RegistrationLoss",
        *(backward_through(loss, torch.rand(len(pair), dims, *pair.shape[2:]), pair) for loss in losses),
    )
    for kind in (monai_topo.C2FViTAffine, monai_topo.TemplateC2FViT, monai_topo.ConvNetAffine, monai_topo.VTNAffine):
        network, peer = kind(dims, img_size=64).requires_grad_(False), None
        if kind is monai_topo.C2FViTAffine and dims == 3:
            plain = deepcopy(network)
            plain.stages = torch.nn.ModuleList(map(PlainStage, plain.stages))
            peer = partial(plain, pair)
        yield kind.__name__, partial(network, pair), peer


def _stock_apply(moving: Path, fixed: Path, out: Path) -> None:
    images = (
        nibabel.Nifti1Image(np.atleast_3d(each.dataobj), each.affine) for each in map(nibabel.load, (moving, fixed))
    )
    nibabel.save(resample_from_to(*images, order=1), out)


def contests(kind: str, shape: tuple[int, ...], folder: Path) -> Iterator[Contest]:
    torch.manual_seed(0)
    heads = [create_head_phantom(shape[2:], seed=100 + seed)[0] for seed in range(2 * shape[0])]
    yield from _models(*torch.stack(heads).chunk(2))
    if shape[0] > 1:
        return
    case = {"moving": MetaTensor(heads[0].roll(3, 1)), "fixed": MetaTensor(heads[1])}
    moving, fixed = paths = [folder / f"{key}.nii.gz" for key in case]
    for image, path in zip(case.values(), paths, strict=True):
        write_image(image, path)
    keys = "moving", "moving", "fixed"
    yield "CenterOfMassInitd", partial(monai_topo.CenterOfMassInitd(*keys), case), partial(stock_center_of_mass, case)
    yield (
        "MultiResolutionPyramidd",
        partial(monai_topo.MultiResolutionPyramidd("moving"), case),
        partial(stock_pyramid, case),
    )
    yield "RegisterAffined", partial(monai_topo.RegisterAffined(*keys), case), peers.elastix(moving, fixed)
    files, transform = ("--moving", moving, "--fixed", fixed, "--overwrite"), folder / "given.lta"
    monai_topo.register(moving, fixed).save(transform)
    stock_apply = partial(_stock_apply, moving, fixed, folder / "stock.nii.gz")
    yield (
        "register",
        quiet_command("register", *files, "--out", folder),
        lambda: (peers.elastix(moving, fixed)(), stock_apply()),
    )
    yield (
        "apply",
        quiet_command("apply", *files, "--transform", transform, "--out", folder / "moved.nii.gz"),
        stock_apply,
    )

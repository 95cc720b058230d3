"""The images of the clDice experiment, and random patches of them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from scipy.ndimage import gaussian_filter
from torch.nn.functional import avg_pool2d

from monai_topo.io import read_image


class Case(NamedTuple):
    image: torch.Tensor
    label: torch.Tensor


class Split(NamedTuple):
    training: list[Case]
    test: list[Case]


def _case(image: torch.Tensor, label: torch.Tensor) -> Case:
    spread, mean = torch.std_mean(image, tuple(range(1, image.ndim)), keepdim=True)
    return Case(((image - mean) / spread).contiguous(), (label >= 0.5).float().contiguous())


def _read(path: Path) -> torch.Tensor:
    return read_image(path).as_tensor().float()


def _retina(path: Path) -> Case:
    """At half size, near that of the paper's photographs, and with the uneven lighting taken out."""
    image, label = (avg_pool2d(_read(each), 2) for each in (path, path.with_name(f"{path.stem}_1stHO.png")))
    inside = (image[:1] > 20).float()
    light, share = (torch.from_numpy(gaussian_filter(each, (0, 12, 12))) for each in (image * inside, inside))
    return _case((image - light / share.clamp(min=1e-3)) * inside, label / label.max())


def retinas(data: Path) -> Split:
    """Children 1 to 8 train and 9 to 11 test, with the first observer's masks."""
    cases = [_retina(path) for path in sorted(data.glob("chase_db1/*.jpg"))]
    return Split(cases[:16], cases[16:])


def stacks(data: Path) -> Split:
    """The five stacks differ too much to stand for each other, so two thirds of each train and the rest tests."""
    paths, split = sorted(data.glob("vessels_3d/*_image.tif")), Split([], [])
    for path in paths:
        case = _case(_read(path), _read(path.with_name(path.name.replace("_image", "_label"))))
        cut = 2 * case.image.shape[1] // 3
        split.training.append(Case(*(each[:, :cut] for each in case)))
        split.test.append(Case(*(each[:, cut:] for each in case)))
    return split


def random_patches(cases: list[Case], count: int, shape: Sequence[int]) -> Case:
    """A batch of patches, flipped at random."""
    patches = []
    for index in torch.randint(len(cases), (count,)).tolist():
        sizes = cases[index].image.shape[1:]
        starts = [int(torch.randint(size - side + 1, ())) for size, side in zip(sizes, shape, strict=True)]
        box = (slice(None), *(slice(start, start + side) for start, side in zip(starts, shape, strict=True)))
        axes = [axis + 1 for axis in range(len(shape)) if torch.rand(()) < 0.5]
        patches.append([each[box].flip(axes) for each in cases[index]])
    return Case(*(torch.stack(each) for each in zip(*patches, strict=True)))

"""The script that a user would write with nibabel and scikit-image. It takes a prediction and a label folder."""

from __future__ import annotations

import sys
from pathlib import Path

import nibabel
import numpy as np
from skimage import measure
from skimage.morphology import skeletonize


def scikit_image_cldice(prediction: np.ndarray, label: np.ndarray) -> float:
    precision, sensitivity = label[skeletonize(prediction)].mean(), prediction[skeletonize(label)].mean()
    return float(2 * precision * sensitivity / (precision + sensitivity))


def scikit_image_betti(mask: np.ndarray) -> tuple[int, ...]:
    components, euler = measure.label(mask, return_num=True)[1], measure.euler_number(mask)
    if mask.ndim == 2:
        return components, components - euler
    cavities = measure.label(~np.pad(mask, 1), return_num=True, connectivity=1)[1] - 1
    return components, components + cavities - euler, cavities


def score_files(prediction: Path, label: Path) -> list[float]:
    first, second = (np.asarray(nibabel.load(each).dataobj) > 0 for each in (prediction, label))
    dice = 2 * (first & second).sum() / (first.sum() + second.sum())
    errors = abs(np.subtract(scikit_image_betti(first), scikit_image_betti(second)))
    return [scikit_image_cldice(first, second), dice, *errors]


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[2]).iterdir()):
        print(path.name, *score_files(Path(sys.argv[1], path.name), path))

"""``ClDiceMetric`` on real masks, beside clDice from scikit-image's skeleton."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from monai.transforms import LoadImage
from scipy import ndimage

from benchmarks.measure import data_parser, median_seconds, print_comparison, print_header, shape_text
from benchmarks.plain_evaluation import scikit_image_cldice
from monai_topo import ClDiceMetric


def mask_pairs(data: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Volumes against an eroded, shifted copy; retinas against their second observer."""

    def read(path: Path) -> np.ndarray:
        return np.ascontiguousarray(LoadImage()(path).numpy() > 0)

    for path in [*sorted(data.glob("vessel_masks/*.nii.gz")), *sorted(data.glob("topcow/*mr*.nii.gz"))[:1]]:
        label = read(path)
        yield path.name.removesuffix(".nii.gz"), np.roll(ndimage.binary_erosion(label), 1, axis=0), label
    second, first = (read(data / f"chase_db1/Image_09L_{observer}HO.png") for observer in ("2nd", "1st"))
    yield "CHASE_DB1 09L", second, first
    yield "its centre", second[400:528, 400:528].copy(), first[400:528, 400:528].copy()


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    print_header("`ClDiceMetric`", "ours", "scikit-image", "ratio", "clDice, ours", "clDice, scikit-image")
    for name, *masks in mask_pairs(data):
        # Ours reads and checks float32 tensors, as a validation loop has them. The peer gets boolean arrays.
        ours = partial(ClDiceMetric(), *(torch.from_numpy(mask).float()[None, None] for mask in masks))
        peer = partial(scikit_image_cldice, *masks)
        scores = f"{ours().item():.4f}", f"{peer():.4f}"
        print_comparison(
            f"{name}, {shape_text(masks[0].shape)}", median_seconds(ours), median_seconds(peer), "ms", *scores
        )


if __name__ == "__main__":
    main()

"""The error and failure rate of ``register`` from random poses: copies, contrasts, parts, slices, unrelated pairs."""

from __future__ import annotations

from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from monai.data import MetaTensor
from monai.transforms import SpatialCrop
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

from benchmarks.measure import data_parser, print_header, print_row
from benchmarks.peers import elastix
from benchmarks.poses import draw_pose, mean_distance, posed, seeded
from monai_topo import register
from monai_topo.io import read_image

Random = np.random.Generator
STARTS = 20


def report(name: str, errors: list[float], limit: float, unit: str = "mm") -> None:
    failures = f"{sum(error > limit for error in errors)} of {len(errors)} over {limit:g}"
    print_row(name, f"{np.mean(errors):.3f} {unit}", f"{max(errors):.3f}", failures)


def from_random_start(random: Random, moving: MetaTensor, fixed: MetaTensor, model: str) -> np.ndarray:
    pose = draw_pose(random, moving)
    return np.linalg.inv(pose) @ register(posed(moving, pose), fixed, model).matrix


def copy_error(random: Random, image: MetaTensor) -> float:
    """In voxels, against a copy that SciPy has moved within the same field of view."""
    pose, affine, voxels = draw_pose(random, image, 5, 0.04), image.affine.numpy(), image[0].float().numpy()
    moved = ndimage.affine_transform(voxels, np.linalg.inv(pose @ affine) @ affine, order=1, cval=voxels.min())
    found = register(MetaTensor(moved[None], affine=image.affine), image).matrix
    return mean_distance(found, pose, image) / float(image.pixdim.min())


def part_error(
    random: Random, pair: tuple[MetaTensor, MetaTensor], reference: np.ndarray, model: str, slab: bool
) -> float:
    """With a half, or a slab of a fifth, of either image, along any axis."""
    side, axis = random.integers(2), random.integers(3)
    size, box = pair[side].shape[axis + 1], [slice(None)] * 3
    start = random.uniform(0.3, 0.5) if slab else random.choice([0, 0.5])
    box[axis] = slice(int(start * size), int((start + (0.2 if slab else 0.5)) * size))
    part = SpatialCrop(roi_slices=box)(pair[side])
    if side:
        return mean_distance(from_random_start(random, pair[0], part, model), reference, part)
    return mean_distance(np.linalg.inv(from_random_start(random, part, pair[1], model)), np.linalg.inv(reference), part)


def known_transform(moving: MetaTensor, fixed: MetaTensor, degrees: float, scale: float) -> np.ndarray:
    """The documented turn and scale. Their centre is not documented, so the shift is fitted by least squares."""
    source, target, matrix = moving[0].float().numpy(), fixed[0].float().numpy(), np.eye(4)
    linear = matrix[:2, :2] = scale * Rotation.from_euler("z", degrees, degrees=True).as_matrix()[:2, :2]
    start = ndimage.center_of_mass(source) - linear @ ndimage.center_of_mass(target)

    def mismatch(shift: np.ndarray) -> float:
        return np.square(ndimage.affine_transform(source, linear, shift, order=1) - target).mean()

    matrix[:2, 3] = optimize.minimize(mismatch, start, method="Powell").x
    return matrix


def slices(data: Path, random: Random) -> None:
    pd, t1 = (read_image(data / f"slices_2d/Brain{name}SliceBorder20.png") for name in ("ProtonDensity", "T1"))
    cases = []
    for name, *known in (("Shifted13x17y", 0, 1), ("R10X13Y17", 10, 1), ("R10X13Y17S12", -10, 1 / 1.2)):
        moving = read_image(data / f"slices_2d/BrainProtonDensitySlice{name}.png")
        cases += 7 * [(moving, known_transform(moving, pd, *known))]
    for name, fixed in (("PD", pd), ("T1", t1)):
        errors = [mean_distance(from_random_start(random, each, fixed, "affine"), known, pd) for each, known in cases]
        report(f"PD slices to {name}, against the known transform", errors, 0.5, "pixels")


def main() -> None:
    arguments, random = seeded(data_parser(__doc__))
    data = arguments.data
    scans = {path.name.removesuffix(".nii.gz"): read_image(path) for path in sorted(data.glob("pairs/*.nii.gz"))}
    brains = [read_image(path) for path in random.permutation(sorted(data.glob("brains_1mm/*_t1.nii.gz")))[:2]]
    flash, epi, t1, pd, ct = (scans[name] for name in ("flash_t1", "epi_t2", "head_t1", "head_pd", "abdomen_ct"))

    print_header("case", "mean error", "worst", "failures")
    errors = [copy_error(random, image) for image in (brains[0], *scans.values()) for _ in range(4)]
    report("Six scans to moved copies of themselves", errors, 0.1, "voxels")
    reference = np.linalg.inv(np.loadtxt(data / "pairs/flash_t1_to_epi_t2_world.txt"))
    errors = [mean_distance(from_random_start(random, flash, epi, "affine"), reference, epi) for _ in range(STARTS)]
    report("FLASH T1 to EPI T2, against NiftyReg", errors, 2.5)
    reference = elastix(data / "pairs/head_pd.nii.gz", data / "pairs/head_t1.nii.gz", "rigid", start="")()
    found = [from_random_start(random, pd, t1, "rigid") for _ in range(STARTS)]
    report(
        "PD to T1 head, rigid, against elastix from a good start", [mean_distance(m, reference, t1) for m in found], 2
    )
    report("The same, against each other", [mean_distance(*pair, t1) for pair in combinations(found, 2)], 1)
    for name, pair, model, limit in (("PD to T1", (pd, t1), "rigid", 2), ("Two people's brains", brains, "affine", 8)):
        whole = register(*pair, model).matrix
        for slab in (False, True):
            errors = [part_error(random, pair, whole, model, slab) for _ in range(STARTS)]
            report(f"{name}, {'a slab' if slab else 'half'} of either, against the whole", errors, limit)
    slices(data, random)

    heads, noise = [*brains, flash, epi, t1, pd], MetaTensor(torch.from_numpy(random.random((1, 150, 150, 150))))
    print_header("pairs", "similarity", "flagged as unrelated")
    for name, pairs in (
        ("Any two of six heads, with or without skull", list(combinations(heads, 2))),
        (
            "A head and an abdomen or noise",
            [(head, other)[::way] for head in heads for other in (ct, noise) for way in (1, -1)],
        ),
    ):
        results = [register(*pair) for pair in pairs]
        scores = [result.similarity_after for result in results]
        print_row(
            name, f"{min(scores):.2f} to {max(scores):.2f}", f"{sum(r.unrelated for r in results)} of {len(pairs)}"
        )


if __name__ == "__main__":
    main()

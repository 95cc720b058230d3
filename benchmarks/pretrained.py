"""The pretrained network alone, on real scans: Dice beside the peers, turned heads, other contrasts, and its time."""

from __future__ import annotations

from functools import partial
from itertools import permutations

import numpy as np
import torch
from monai.data import MetaTensor
from scipy.spatial.transform import Rotation

from benchmarks import peers
from benchmarks.brain_labels import label_dice
from benchmarks.measure import data_parser, median_seconds, print_comparison, print_header, print_row
from benchmarks.poses import mean_distance, posed, seeded
from benchmarks.registration_runs import labels_of
from monai_topo import C2FViTAffine, register
from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid
from monai_topo.io import read_image
from monai_topo.registration import network_input

TURNS = (0, 15, 30, 45, 60)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--weights", default="brain", help="a name or a file")
    parser.add_argument("--peers", nargs="*", choices=("elastix", "greedy", "ants"), default=("elastix", "greedy"))
    arguments, random = seeded(parser)
    data, network = arguments.data, C2FViTAffine.from_pretrained(arguments.weights)

    def after_turn(moving: MetaTensor, fixed: MetaTensor, degrees: float) -> np.ndarray:
        axis, pose = random.normal(size=3), np.eye(4)
        pose[:3, :3] = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), degrees=True).as_matrix()
        return np.linalg.inv(pose) @ register(posed(moving, pose), fixed, network=network, refine=False).matrix

    pairs = list(permutations(sorted(data.glob("brains_1mm/*_t1.nii.gz")), 2))
    rows: dict[str, list[float]] = {}
    for pair in pairs:
        images, (source, target) = [read_image(path) for path in pair], map(labels_of, pair)
        matrices = {f"the network, turned by {turn}°": after_turn(*images, turn) for turn in TURNS}
        matrices["the network, refined"] = register(*images, network=network).matrix
        matrices |= {name: getattr(peers, name)(*pair)() for name in arguments.peers}
        for name, matrix in matrices.items():
            warped = resample_onto(source, VoxelGrid.of(target), matrix, "nearest")
            rows.setdefault(name, []).append(label_dice(warped, target))
    print_header(f"{len(pairs)} pairs of 1 mm brains", "Dice", "worst")
    for name, scores in rows.items():
        print_row(name, f"{np.mean(scores):.3f}", f"{min(scores):.3f}")

    paths = {name: data / f"pairs/{name}.nii.gz" for name in ("flash_t1", "epi_t2", "head_pd", "head_t1")}
    references = {
        ("flash_t1", "epi_t2"): np.linalg.inv(np.loadtxt(data / "pairs/flash_t1_to_epi_t2_world.txt")),
        ("head_pd", "head_t1"): peers.elastix(paths["head_pd"], paths["head_t1"], "rigid", start="")(),
    }
    print_header("one head in two contrasts", "as stored", "turned by 30°, mean of 10", "worst")
    for names, reference in references.items():
        moving, fixed = (read_image(paths[name]) for name in names)
        errors = [mean_distance(after_turn(moving, fixed, turn), reference, fixed) for turn in [0] + 10 * [30]]
        print_row(
            " to ".join(names), *(f"{error:.1f} mm" for error in (errors[0], np.mean(errors[1:]), max(errors[1:])))
        )

    images, elastix = [read_image(path) for path in pairs[0]], median_seconds(peers.elastix(*pairs[0]))
    views = [network_input(image, network)[None] for image in images]
    print_header("time", "ours", "elastix", "ratio")
    with torch.no_grad():
        print_comparison("forward pass", median_seconds(partial(network, *views)), elastix)
    alone = median_seconds(partial(register, *images, network=network, refine=False))
    print_comparison("`register` with `refine=False`, from 1 mm images", alone, elastix)


if __name__ == "__main__":
    main()

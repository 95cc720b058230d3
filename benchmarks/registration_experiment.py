"""The C2FViT paper's experiment on 2 mm brains, beside the pretrained network and classical tools. A rerun resumes."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import peers
from benchmarks.brain_labels import SCORED_LABELS, label_dice
from benchmarks.measure import print_header, print_row
from benchmarks.registration_runs import NETWORKS, TRAINING_SUBJECTS, Run, brain_files, labels_of
from benchmarks.training import experiment_parser, remembered
from monai_topo import C2FViTAffine
from monai_topo.apps.evaluation.scoring import hausdorff_95
from monai_topo.geometry import world_center_of_mass
from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid, translation_matrix
from monai_topo.io import read_image
from monai_topo.metrics import compute_dsc30
from monai_topo.morphology.run_algebra import surface_of
from monai_topo.morphology.runs import find_runs

Method = Callable[[Path, Path], peers.Run]


def centers_of_mass(moving: Path, fixed: Path) -> peers.Run:
    source, target = read_image(moving), read_image(fixed)
    return lambda: translation_matrix(world_center_of_mass(source) - world_center_of_mass(target))


def score_pair(method: Method, moving: Path, fixed: Path) -> list[float]:
    """The mean Dice and HD95 of the scored labels, and the time."""
    run, start = method(moving, fixed), time.perf_counter()
    matrix, seconds = run(), time.perf_counter() - start
    target = labels_of(fixed)
    grid = VoxelGrid.of(target)
    warped = resample_onto(labels_of(moving), grid, matrix, "nearest")
    maps = [find_runs(np.ascontiguousarray(each.numpy()[0]), "labels", 256) for each in (warped, target)]
    surfaces = [[surface_of(each.of_label(label)) for each in maps] for label in SCORED_LABELS]
    distances = [hausdorff_95(*pair, grid.spacing) for pair in surfaces if all(map(len, pair))]
    return [label_dice(warped, target), float(np.mean(distances)), seconds]


def print_table(methods: dict[str, Method], pairs: list[tuple[Path, Path]], folder: Path) -> dict[str, np.ndarray]:
    """Returns each method's Dice for each pair."""
    print_header(f"{len(pairs)} pairs", "DSC", "DSC30", "HD95", "time")
    scores = {}
    for name, method in methods.items():
        path = folder / f"{''.join(filter(str.isalnum, name))}.json"
        rows = remembered(path, lambda method=method: [score_pair(method, *pair) for pair in pairs])
        scores[name], distances, seconds = np.array(rows).T
        dice = f"{scores[name].mean():.3f}", f"{compute_dsc30(scores[name]):.3f}"
        print_row(name, *dice, f"{distances.mean():.2f} mm", f"{1000 * np.median(seconds):,.0f} ms")
    return scores


def main() -> None:
    parser = experiment_parser(__doc__, "registration")
    parser.add_argument("--train-only", action="store_true", help="leave scoring and timing for an idle machine")
    arguments = parser.parse_args()
    base, folder = Run(arguments.data, arguments.out, arguments.size, arguments.device), arguments.out / arguments.size
    runs = [replace(base, network=name, center_of_mass=centered) for name in NETWORKS for centered in (True, False)]
    runs += [replace(base, change="semi-supervised"), replace(base, change="direct"), replace(base, seed=1)]
    to_template = replace(base, change="template")
    for run in (*runs, to_template):
        print(f"{run.name}: {sum(weights.numel() for weights in run.trained.parameters()):,} parameters")
    if arguments.train_only:
        return
    files = brain_files(arguments.data)
    test = files[TRAINING_SUBJECTS:][: 2 if arguments.size == "trial" else None]
    pretrained = partial(peers.ours, network=C2FViTAffine.from_pretrained("brain").to(arguments.device), refine=False)
    others = {"pretrained network": pretrained, "`register`": peers.ours, "elastix": peers.elastix, "ANTs": peers.ants}
    methods = {"centres of mass alone": centers_of_mass, **{run.name: run.estimate for run in runs}, **others}
    scores = print_table(methods, list(permutations(test, 2)), folder / "pairwise")
    methods = {**{run.name: run.estimate for run in (base, to_template)}, **others}
    print_table(methods, [(path, files[0]) for path in test], folder / "template")

    figure = Figure((8, 4.8), layout="constrained")
    axes = figure.subplots()
    axes.boxplot(list(scores.values()), orientation="horizontal", tick_labels=[name.strip("`") for name in scores])
    axes.invert_yaxis()
    axes.set_xlabel("Mean Dice of 27 labels, for each pair")
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(folder / "registration.png", dpi=80)


if __name__ == "__main__":
    main()

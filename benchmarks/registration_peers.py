"""``register`` beside elastix, ANTs and greedy on pairs of 1 mm brains: label Dice, also after a turn, and time."""

from __future__ import annotations

import time
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.brain_labels import label_dice
from benchmarks.measure import data_parser, print_header, print_row
from benchmarks.peers import METHODS
from benchmarks.poses import draw_pose, posed, seeded
from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid
from monai_topo.io import read_image, write_image

FAILED_BELOW = 0.5


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--pairs", type=int, default=6)
    arguments, random = seeded(parser)
    pairs = list(permutations(sorted(arguments.data.glob("brains_1mm/*_t1.nii.gz")), 2))
    rows: dict[str, list[list[float]]] = {name: [] for name in METHODS}
    for index in random.permutation(len(pairs))[: arguments.pairs]:
        moving, fixed = pairs[index]
        source, target = (read_image(path.with_name(path.name.replace("t1", "labels"))) for path in pairs[index])
        pose = draw_pose(random, source)
        with TemporaryDirectory() as folder:
            write_image(posed(read_image(moving), pose), turned := Path(folder, "turned.nii"))
            for name, method in METHODS.items():
                row = []
                for path, labels in ((moving, source), (turned, posed(source, pose))):
                    run, start = method(path, fixed), time.perf_counter()
                    try:
                        matrix = run()
                    except RuntimeError:  # A peer that gives up leaves the images where they are.
                        matrix = np.eye(4)
                    seconds = time.perf_counter() - start
                    row += [seconds, label_dice(resample_onto(labels, VoxelGrid.of(target), matrix, "nearest"), target)]
                rows[name].append(row)
    print_header("method", "time", "against ours", "Dice", "Dice, turned", f"turned pairs under {FAILED_BELOW}")
    own = np.median([row[0] for row in rows["`register`"]])
    for name, each in rows.items():
        seconds, upright, _, turned_dice = np.array(each).T
        times = f"{np.median(seconds):.3f} s", f"{np.median(seconds) / own:.1f}x"
        failures = f"{(turned_dice < FAILED_BELOW).sum()} of {len(each)}"
        print_row(name, *times, f"{upright.mean():.3f}", f"{turned_dice.mean():.3f}", failures)


if __name__ == "__main__":
    main()

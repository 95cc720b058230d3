"""The clDice paper's experiment, on retina photographs and two-photon stacks. A rerun resumes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks.measure import print_header, print_row, seconds_in_turn
from benchmarks.training import experiment_parser
from benchmarks.vessel_data import retinas
from benchmarks.vessel_runs import OTHER_LOSSES, Run

ALPHAS, SEEDS = (0.1, 0.3, 0.5), (0, 1, 2)
# Each score's heading, scale and decimals.
COLUMNS = {
    "dice": ("Dice", 100, 1),
    "accuracy": ("accuracy", 100, 2),
    "cldice": ("clDice", 100, 1),
    "betti0_error": ("β0", 1, 0),
    "betti1_error": ("β1", 1, 0),
    "euler_error": ("Euler", 1, 0),
    "patch_betti0_error": ("β0, patches", 1, 2),
    "street_mover_distance": ("SMD", 1, 1),
    "junction_f1": ("junction F1", 100, 1),
    "volume": ("volume", 1, 2),
}


def loss_name(run: Run) -> str:
    return (f"{run.loss}, α = {run.alpha}" if run.alpha else "Dice") + ("" if run.warm_up else ", no warm-up")


def seeds_of(run: Run) -> list[Run]:
    return [replace(run, seed=seed) for seed in SEEDS]


def print_table(rows: list[list[Run]]) -> None:
    """A row for each list of seeds, with their standard deviation if there are several."""
    print_header("network", "loss", *(heading for heading, *_ in COLUMNS.values()), "step")
    times = seconds_in_turn([runs[0].step() for runs in rows])
    for runs, seconds in zip(rows, times, strict=True):
        cells = []
        for name, (_, scale, decimals) in COLUMNS.items():
            values = [scale * run.scores()[name] for run in runs]
            spread = f" ± {np.std(values, ddof=1):.{decimals}f}" if len(runs) > 1 else ""
            cells.append(f"{np.mean(values):.{decimals}f}{spread}")
        print_row(runs[0].network, loss_name(runs[0]), *cells, f"{1000 * seconds:.1f} ms")


def draw(sweep: list[Run], shown: list[Run], path: Path) -> None:
    """The scores against α, and the middle of the first test image under each loss."""
    figure = Figure((13, 3.3), layout="constrained")
    overlap, components, *pictures = figure.subplots(1, 2 + len(shown))
    for axes, names in ((overlap, ("dice", "cldice")), (components, ("betti0_error",))):
        for name in names:
            values = [COLUMNS[name][1] * run.scores()[name] for run in sweep]
            axes.plot([run.alpha for run in sweep], values, "o-", label=COLUMNS[name][0])
        axes.set_xlabel("α")
    overlap.legend(title="FCN")
    components.set_title("Error in the number of components")
    case = retinas(sweep[0].data).test[0]
    for axes, run in zip(pictures, shown, strict=True):
        found, true = (
            mask[0, 100:400, 90:390].T.bool() for mask in (run.predict(run.trained(), case.image), case.label)
        )
        colours = torch.tensor([[1, 1, 1], [0, 0.45, 0.9], [0.9, 0.3, 0], [0.15, 0.15, 0.15]])
        axes.imshow(colours[2 * true + found].numpy())
        axes.set(title=f"{run.network}, {loss_name(run)}", xlabel="orange: missed, blue: false", xticks=[], yticks=[])
    figure.savefig(path, dpi=80)


def main() -> None:
    arguments = experiment_parser(__doc__, "vessels").parse_args()
    dice = Run(arguments.data, arguments.out, arguments.size, arguments.device)
    sweep = [replace(dice, alpha=alpha) for alpha in ALPHAS]
    best = max(sweep, key=lambda run: run.scores("training")["dice"] + run.scores("training")["cldice"])
    pairs = [replace(run, network=network) for network in ("FCN", "U-Net") for run in (dice, best)]
    from_the_start = replace(dice, alpha=ALPHAS[-1], warm_up=False)
    headline = [replace(run, network=network) for network in ("FCN", "U-Net") for run in (dice, best, from_the_start)]
    others = [replace(dice, loss=name, alpha=0.5) for name in OTHER_LOSSES]
    tables = {
        f"Three seeds. On the training images, α = {best.alpha} does best": [seeds_of(run) for run in headline],
        "Each loss, one seed": [[run] for run in (dice, *sweep, *others)],
        "3D, three seeds": [seeds_of(replace(run, dims=3)) for run in pairs],
    }
    for run in (run for rows in tables.values() for runs in rows for run in runs):
        run.scores()
    for title, rows in tables.items():
        print(f"\n{title}")
        print_table(rows)
    draw([dice, *sweep], pairs[2:], arguments.out / arguments.size / "vessels.png")


if __name__ == "__main__":
    main()

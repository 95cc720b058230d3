"""The ``monai-topo`` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from monai_topo.apps.bundle_support import BUNDLE_NAMES, copy_bundle
from monai_topo.apps.demo import run_demo
from monai_topo.apps.evaluation import evaluate_pairs, pairs_by_name, pairs_from_table
from monai_topo.apps.evaluation.scoring import OPTIONAL_COLUMNS
from monai_topo.apps.registration import apply_transform_file, register_files
from monai_topo.geometry.resampling import RESAMPLING_MODES
from monai_topo.registration.models import MODELS

_REGISTER_INPUTS = ("moving", "fixed", "labels", "moving_mask", "fixed_mask")


def _demo(options: argparse.Namespace) -> bool:
    run_demo(options.out)
    return True


def _evaluate(options: argparse.Namespace) -> bool:
    given = [path is not None for path in (options.pred, options.label, options.pairs)]
    if given not in ([True, True, False], [False, False, True]):
        raise ValueError("Pass either --pred and --label, or --pairs.")
    pairing = pairs_from_table(options.pairs) if options.pairs else pairs_by_name(options.pred, options.label)
    return evaluate_pairs(pairing, options.out, options.threshold, options.measures, options.overwrite)


def _register(options: argparse.Namespace) -> bool:
    paths = {role: path for role in _REGISTER_INPUTS if (path := getattr(options, role))}
    return register_files(paths, options.out, options.transform, options.overwrite)


def _apply(options: argparse.Namespace) -> bool:
    files = options.transform, options.moving, options.fixed, options.out
    mode = apply_transform_file(*files, options.mode, options.overwrite)
    print(f"Saved {options.out}, resampled with --mode {mode}.")
    return True


def _bundle(options: argparse.Namespace) -> bool:
    folder = copy_bundle(options.name, options.out or options.name)
    print(f"Copied to {folder}. In that folder, run: python -m monai.bundle run --config_file configs/train.yaml")
    return True


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("monai-topo", description="clDice and affine registration for MONAI.")
    commands = parser.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="run both methods on generated data and save a picture")
    demo.add_argument("--out", type=Path, default=Path("demo_output"), help="the picture's folder (%(default)s)")
    demo.set_defaults(run=_demo)

    evaluate = commands.add_parser("evaluate", help="score segmentations and show where they are broken")
    evaluate.add_argument("--pred", type=Path, help="a mask or label map, or a folder of them")
    evaluate.add_argument("--label", type=Path, help="the same for the labels")
    evaluate.add_argument("--pairs", type=Path, help="a CSV file with the columns pred and label, in place of both")
    evaluate.add_argument("--out", type=Path, required=True, help="the folder for the results")
    evaluate.add_argument("--threshold", type=float, help="above which a probability is foreground")
    groups = tuple(OPTIONAL_COLUMNS)
    evaluate.add_argument("--measures", nargs="*", choices=groups, default=groups, help="beside clDice and Dice (all)")
    evaluate.set_defaults(run=_evaluate)

    register = commands.add_parser("register", help="align an image, or a folder of them, to another")
    register.add_argument("--moving", type=Path, required=True, help="an image, a DICOM folder or a folder of cases")
    register.add_argument("--fixed", type=Path, required=True, help="the same, or mni152")
    register.add_argument("--out", type=Path, required=True, help="the folder for the results")
    register.add_argument("--transform", type=str.lower, choices=MODELS, default="affine", help="(%(default)s)")
    register.add_argument("--labels", type=Path, help="label maps of the moving images, to carry along")
    register.add_argument("--moving-mask", type=Path, help="above 0 where the moving image is to be used")
    register.add_argument("--fixed-mask", type=Path, help="above 0 where the fixed image is to be used")
    register.set_defaults(run=_register)

    apply = commands.add_parser("apply", help="resample an image through a saved transform")
    apply.add_argument("--transform", type=Path, required=True, help="a file of ITK, ANTs, FSL or FreeSurfer")
    apply.add_argument("--moving", type=Path, required=True, help="the image to resample")
    apply.add_argument("--fixed", required=True, help="the image that gives the grid, or mni152")
    apply.add_argument("--out", type=Path, required=True, help="the file to write")
    apply.add_argument("--mode", choices=RESAMPLING_MODES, help="by default, nearest for a label map and else bilinear")
    apply.set_defaults(run=_apply)

    bundle = commands.add_parser("bundle", help="copy a MONAI bundle out of the package, to run and edit")
    bundle.add_argument("name", type=str.lower, choices=BUNDLE_NAMES)
    bundle.add_argument("--out", type=Path, help="a new or empty folder (the bundle's name)")
    bundle.set_defaults(run=_bundle)

    for command in (evaluate, register, apply):
        command.add_argument("--overwrite", action="store_true", help="replace earlier results")
    return parser


def run_command_line(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        return 0 if options.run(options) else 1
    except (OSError, ValueError, MemoryError) as error:
        print(f"monai-topo: {str(error) or 'Out of memory.'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130

"""The ``monai-topo`` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from monai_topo.apps.demo import run_demo


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("monai-topo", description="clDice and C2FViT for MONAI.")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="run both methods on generated data and save a picture")
    demo.add_argument("--out", type=Path, default=Path("demo_output"), help="the picture's folder (%(default)s)")
    return parser


def run_command_line(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        run_demo(options.out)
    except OSError as error:
        print(f"monai-topo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0

import json
import sys

import torch
from monai import bundle

from monai_topo.cli import run_command_line

SHORT = {"epochs": 2, "epoch_length": 2, "val_interval": 2}


def copy(name, tmp_path):
    assert run_command_line(["bundle", name, "--out", str(tmp_path / name)]) == 0
    return tmp_path / name


def files(root, *configs):
    return {
        "config_file": [str(root / "configs" / f"{config}.yaml") for config in configs],
        "meta_file": str(root / "configs/metadata.json"),
        "bundle_root": str(root),
    }


def run(root, config, **overrides):
    bundle.run(**files(root, config), logging_file=str(root / "configs/logging.conf"), **overrides)


def command(*configs, launcher=(), **overrides):
    """What a user types in the bundle's folder."""
    names = str([f"configs/{config}.yaml" for config in configs]) if configs[1:] else f"configs/{configs[0]}.yaml"
    options = [part for name, value in overrides.items() for part in (f"--{name}", str(value))]
    return [sys.executable, *launcher, "-m", "monai.bundle", "run", "--config_file", names, *options]


def checkpoint(root):
    return torch.load(root / "models/checkpoint.pt", weights_only=True)


def settings(root):
    return json.loads((root / "models/settings.json").read_text())

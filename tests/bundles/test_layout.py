"""What both bundles do alike: MONAI's checks and export, resuming, and several processes."""

import json
import subprocess
import time

import pytest
import torch
from monai import bundle

from monai_topo.apps.bundle_support import BUNDLE_NAMES
from monai_topo.cli import run_command_line
from tests.bundles.running import SHORT, checkpoint, command, copy, files, run, settings
from tests.cli.commands import TWO_RANKS


@pytest.fixture(params=BUNDLE_NAMES)
def root(request, tmp_path):
    return copy(request.param, tmp_path)


def test_monai_verifies_and_exports_the_network(root):
    inference = {**files(root, "inference"), "net_id": "network_def"}
    bundle.verify_net_in_out(**inference, device="cpu")
    run(root, "train", **SHORT)
    bundle.ckpt_export(**inference, filepath=str(root / "model.ts"), ckpt_file=str(root / "models/model.pt"))
    parser = bundle.ConfigParser()
    parser.read_config(inference["config_file"])
    parser["bundle_root"] = str(root)
    network = parser.get_parsed_content("network_def").eval()
    network.load_state_dict(checkpoint(root)["network"])
    image = torch.rand(1, 1, 32, 32) if "vessel" in root.name else torch.rand(1, 2, 20, 24, 28)
    torch.testing.assert_close(torch.jit.load(root / "model.ts")(image), network(image))
    assert json.loads((root / "configs/metadata.json").read_text())["schema"].endswith("meta_schema_20240725.json")
    assert {"LICENSE", "README.md"} <= {path.name for path in root.rglob("*")}


def test_training_goes_on_after_a_kill(root):
    line = command("train", epochs=10_000, epoch_length=2, spatial_dims=2)
    with subprocess.Popen(line, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (root / "models/checkpoint.pt").exists():
            time.sleep(0.05)
        time.sleep(0.3)
        process.kill()
    done = checkpoint(root)["epoch"]
    # With no learning rate, only weights that were loaded can come out the same.
    before = checkpoint(root)["network"]
    run(root, "train", epochs=done + 1, epoch_length=2, spatial_dims=2, learning_rate=0)
    after = checkpoint(root)
    assert (after["epoch"], after["optimizer"]["state"][0]["step"]) == (done + 1, 2 * done + 2)
    assert torch.equal(*(next(iter(weights.values())) for weights in (before, after["network"])))


def test_two_processes_train_one_network(root, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # Each rank would want a GPU of its own.
    line = command("train", "multi_gpu_train", launcher=TWO_RANKS, spatial_dims=2, **SHORT)
    done = subprocess.run(line, cwd=root, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert checkpoint(root)["epoch"] == 2
    run(root, "evaluate")
    assert any((root / "eval").iterdir())


def test_other_settings_keep_the_earlier_model(tmp_path):
    root = copy("vessel_segmentation", tmp_path)
    run(root, "train", **SHORT)
    first = (root / "models/model.pt").read_bytes()
    run(root, "train", **SHORT, alpha=0.4)
    assert (root / "models/earlier_1/model.pt").read_bytes() == first
    assert settings(root)["alpha"] == 0.4


def test_a_copy_never_replaces_an_edited_one(root, capsys):
    (root / "configs/train.yaml").write_text("mine")
    assert run_command_line(["bundle", root.name, "--out", str(root)]) == 1
    assert "exists already" in capsys.readouterr().err
    assert (root / "configs/train.yaml").read_text() == "mine"

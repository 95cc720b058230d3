"""The weights inside the package, and the file that holds them."""

from __future__ import annotations

import os
from pathlib import Path

import torch

from monai_topo.networks.affine_network import ExpectedInput
from monai_topo.networks.template_c2fvit import TemplateC2FViT
from monai_topo.utils.checks import require_choice
from monai_topo.utils.files import written_whole

_FOLDER = Path(__file__).with_name("weights")
_FORMAT_VERSION = 1


def save_pretrained(network: TemplateC2FViT, arguments: dict[str, int], path: str | os.PathLike[str]) -> None:
    """Save the weights in float16, with the arguments that build the network and the input that it expects."""
    assert network.expected_input is not None
    weights = {name: value.cpu().half() for name, value in network.state_dict().items()}
    stored = {"arguments": arguments, "expected_input": network.expected_input._asdict(), "weights": weights}
    with written_whole(path) as temporary:
        torch.save({"format_version": _FORMAT_VERSION, **stored}, temporary)


def load_pretrained(name: str | os.PathLike[str]) -> TemplateC2FViT:
    if not Path(name).suffix:
        require_choice("name", name, tuple(path.stem for path in sorted(_FOLDER.glob("*.pt"))))
        name = _FOLDER / f"{name}.pt"
    stored = torch.load(name, map_location="cpu", weights_only=True)
    if not isinstance(stored, dict) or stored.get("format_version") != _FORMAT_VERSION:
        raise ValueError(f"{name} is not a file of pretrained weights. Load a state dict with load_state_dict.")
    with torch.random.fork_rng(devices=[]):  # Loading leaves the caller's random numbers as they were.
        network = TemplateC2FViT(**stored["arguments"])
    network.load_state_dict(stored["weights"])
    network.expected_input = ExpectedInput(**stored["expected_input"])
    return network.eval()

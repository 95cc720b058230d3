"""Registers one pair of files into one folder."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from monai.data import MetaTensor

from monai_topo.apps.registration.applying import save_resampled
from monai_topo.apps.registration.report import registration_report
from monai_topo.io import read_image
from monai_topo.io.paths import PICTURE_SUFFIXES, TIFF_SUFFIXES, image_suffix
from monai_topo.networks.affine_network import AffineNetwork
from monai_topo.registration import register
from monai_topo.utils.files import require_free, written_together

RECORD = "result.json"
_FORMAT_VERSION = 1


def _files_of(path: Path) -> list[Path]:
    """The files that hold an image. A detached header's voxels lie beside it, under its name."""
    if path.is_dir():
        return sorted(filter(Path.is_file, path.iterdir()))
    if image_suffix(path) in (".mhd", ".nhdr"):
        return sorted(
            file for file in path.parent.iterdir() if file.is_file() and file.name.startswith(f"{path.stem}.")
        )
    return [path]


def _checksum(path: Path) -> str:
    """Of the content, so that moving a study keeps its results and editing a scan does not."""
    if not path.exists():
        return str(path)
    checksum = 0
    for file in _files_of(path):
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"


def _output_suffix(source: Path, image: MetaTensor, labels: bool) -> str:
    suffix = image_suffix(source)
    if image.ndim > 3 or suffix not in (*PICTURE_SUFFIXES, *TIFF_SUFFIXES):
        return ".nii.gz"
    return ".png" if labels and suffix in (".jpg", ".jpeg", ".gif") else suffix  # These would change label values.


@dataclass(frozen=True)
class RegistrationCase:
    """``inputs`` has "moving" and "fixed", and perhaps "labels", "moving_mask" and "fixed_mask"."""

    inputs: dict[str, Path]
    model: str
    out: Path
    network: AffineNetwork | None = None
    refine: bool = True

    @cached_property
    def _settings(self) -> dict[str, str]:
        settings = {"transform": self.model, **{role: _checksum(path) for role, path in self.inputs.items()}}
        if self.network is not None:
            weights = torch.nn.utils.parameters_to_vector(self.network.parameters()).float().numpy(force=True)
            settings["network"] = f"{zlib.crc32(weights.data):08x}, {self.network.expected_input}, refine={self.refine}"
        return settings

    def _earlier_record(self) -> dict[str, Any] | None:
        """The record in ``out``, if it is of these very inputs and settings."""
        try:
            record = json.loads((self.out / RECORD).read_bytes())
            return record if record["settings"] == self._settings else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def run(self, overwrite: bool, announce: Callable[[str], object]) -> tuple[dict[str, Any], bool]:
        """Register and write the results, unless they are there already. Returns the record, and whether it is new."""
        earlier = self._earlier_record()
        if earlier and not overwrite and all((self.out / name).exists() for name in earlier["files"]):
            return earlier, False
        announce("reading")
        images = {
            role: read_image(str(path), labels=role not in ("moving", "fixed")) for role, path in self.inputs.items()
        }
        outputs = {
            role: name + _output_suffix(self.inputs[role], images[role], role == "labels")
            for role, name in (("moving", "registered"), ("labels", "labels"))
            if role in images
        }
        files = [*outputs.values(), "transform.tfm", "report.html"]
        require_free(
            [self.out / name for name in (*files, RECORD)], [*self.inputs.values()], overwrite or bool(earlier)
        )
        announce("registering")
        masks: dict[str, Any] = {role: images.get(role) for role in ("moving_mask", "fixed_mask")}
        result = register(
            images["moving"], images["fixed"], self.model, **masks, network=self.network, refine=self.refine
        )
        record = {
            "format_version": _FORMAT_VERSION,
            "settings": self._settings,
            "files": files,
            "matrix": result.matrix.tolist(),
            "similarity_before": result.similarity_before,
            "similarity_after": result.similarity_after,
            "unrelated": result.unrelated,
        }
        announce("writing")
        # The record comes first: wherever this is cut off, the next run sees an unfinished case of its own.
        with written_together(self.out, [RECORD, *files]) as folder:
            for role, name in outputs.items():
                save_resampled(result, images[role], "nearest" if role == "labels" else "bilinear", Path(folder, name))
            result.save(Path(folder, "transform.tfm"))
            captions = {role: str(self.inputs[role]) for role in ("moving", "fixed")} | {"model": self.model}
            Path(folder, "report.html").write_bytes(
                registration_report(result, images["moving"], images["fixed"], captions)
            )
            Path(folder, RECORD).write_text(json.dumps(record, indent=2))
        return record, True

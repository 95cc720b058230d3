"""What the bundles' configs call: finding, reading and saving users' files, and generating stand-ins for them."""

from monai_topo.apps.bundle_support.copying import BUNDLE_NAMES, copy_bundle
from monai_topo.apps.bundle_support.folders import describe_images, held_out, image_folder, list_dataset, not_held_out
from monai_topo.apps.bundle_support.scans import ScanPairs, generate_heads, register_dataset, score_network
from monai_topo.apps.bundle_support.vessels import generate_vessels, read_vessel_case, save_vessel_prediction

__all__ = [
    "BUNDLE_NAMES",
    "ScanPairs",
    "copy_bundle",
    "describe_images",
    "generate_heads",
    "generate_vessels",
    "held_out",
    "image_folder",
    "list_dataset",
    "not_held_out",
    "read_vessel_case",
    "register_dataset",
    "save_vessel_prediction",
    "score_network",
]

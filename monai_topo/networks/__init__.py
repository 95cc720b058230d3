"""Networks for affine registration."""

from monai_topo.networks.affine_network import AffinePrediction
from monai_topo.networks.c2fvit import C2FViTAffine

__all__ = ["AffinePrediction", "C2FViTAffine"]

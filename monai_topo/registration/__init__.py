"""Affine registration by search and optimisation."""

from monai_topo.registration.network_estimate import network_input
from monai_topo.registration.pairwise import register
from monai_topo.registration.result import AffineResult

__all__ = ["AffineResult", "network_input", "register"]

"""Coordinate spaces, affine matrices, displacement fields, centres of mass and pyramids.

Three spaces are named throughout: **voxel** (array indices), **normalized** (``affine_grid`` with
``align_corners=True``: [-1, 1], axes reversed) and **world** (RAS millimetres). A transform maps fixed to moving.
"""

from monai_topo.geometry.center import world_center_of_mass
from monai_topo.geometry.fields import theta_to_ddf, warp_by_ddf, warp_by_theta
from monai_topo.geometry.pyramid import build_pyramid

__all__ = ["build_pyramid", "theta_to_ddf", "warp_by_ddf", "warp_by_theta", "world_center_of_mass"]

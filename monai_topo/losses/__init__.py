"""Losses for tubular structures and for registration."""

from monai_topo.losses.cldice import SoftclDiceLoss, SoftDiceclDiceLoss
from monai_topo.losses.ncc import MultiResolutionNCCLoss
from monai_topo.losses.registration import RegistrationLoss

__all__ = ["MultiResolutionNCCLoss", "RegistrationLoss", "SoftDiceclDiceLoss", "SoftclDiceLoss"]

"""The metrics as handlers for MONAI's workflows."""

from monai_topo.handlers.mean_cldice import MeanClDice

__all__ = ["MeanClDice"]

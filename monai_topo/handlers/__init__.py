"""The metrics as handlers for MONAI's workflows."""

from monai_topo.handlers.checkpoint import ResumableCheckpoint, trained_settings
from monai_topo.handlers.means import (
    MeanBettiError,
    MeanClDice,
    MeanEulerError,
    MeanJunctionF1,
    MeanStreetMoverDistance,
)

__all__ = [
    "MeanBettiError",
    "MeanClDice",
    "MeanEulerError",
    "MeanJunctionF1",
    "MeanStreetMoverDistance",
    "ResumableCheckpoint",
    "trained_settings",
]

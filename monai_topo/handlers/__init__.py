"""The metrics as handlers for MONAI's workflows."""

from monai_topo.handlers.means import (
    MeanBettiError,
    MeanClDice,
    MeanEulerError,
    MeanJunctionF1,
    MeanStreetMoverDistance,
)

__all__ = ["MeanBettiError", "MeanClDice", "MeanEulerError", "MeanJunctionF1", "MeanStreetMoverDistance"]

"""Metrics for tubular structures."""

from monai_topo.metrics.betti_errors import BettiErrorMetric, EulerErrorMetric, compute_betti_error, compute_euler_error
from monai_topo.metrics.cldice import ClDiceMetric, compute_cldice, compute_topology_precision_sensitivity
from monai_topo.metrics.graph_measures import (
    JunctionF1Metric,
    StreetMoverDistanceMetric,
    compute_junction_f1,
    compute_street_mover_distance,
)
from monai_topo.metrics.registration_scores import compute_dsc30, compute_label_dice

__all__ = [
    "BettiErrorMetric",
    "ClDiceMetric",
    "EulerErrorMetric",
    "JunctionF1Metric",
    "StreetMoverDistanceMetric",
    "compute_betti_error",
    "compute_cldice",
    "compute_dsc30",
    "compute_euler_error",
    "compute_junction_f1",
    "compute_label_dice",
    "compute_street_mover_distance",
    "compute_topology_precision_sensitivity",
]

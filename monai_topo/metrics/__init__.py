"""Metrics for tubular structures."""

from monai_topo.metrics.cldice import ClDiceMetric, compute_cldice, compute_topology_precision_sensitivity

__all__ = ["ClDiceMetric", "compute_cldice", "compute_topology_precision_sensitivity"]

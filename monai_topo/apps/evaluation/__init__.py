"""Scores files of predictions against their labels."""

from monai_topo.apps.evaluation.folder import evaluate_pairs
from monai_topo.apps.evaluation.pairing import pairs_by_name, pairs_from_table

__all__ = ["evaluate_pairs", "pairs_by_name", "pairs_from_table"]

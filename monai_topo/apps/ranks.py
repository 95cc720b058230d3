"""Shares cases among the processes that ``torchrun`` starts."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypeVar

import torch.distributed as dist

Case = TypeVar("Case")
Outcome = TypeVar("Outcome")


def process_rank() -> int:
    return int(os.environ.get("RANK", 0)) if process_count() > 1 else 0


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def map_over_ranks(run_share: Callable[[Sequence[Case]], list[Outcome]], cases: Sequence[Case]) -> list[Outcome]:
    """Give each rank its share of the cases, and return every outcome, in the cases' order, on every rank.

    No rank returns before all have finished, as ``torchrun`` kills the others when one exits with an error.
    """
    count = process_count()
    if count == 1:
        return run_share(cases)
    dist.init_process_group("gloo", timeout=timedelta(days=1))
    shares: list[list[Outcome]] = [[] for _ in range(count)]
    dist.all_gather_object(shares, run_share(cases[process_rank() :: count]))
    dist.destroy_process_group()
    return [shares[index % count][index // count] for index in range(len(cases))]

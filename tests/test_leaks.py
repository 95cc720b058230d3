import gc

import psutil
import pytest
import torch

from monai_topo import BettiErrorMetric, ClDiceMetric, SoftDiceclDiceLoss
from monai_topo.data import create_vessel_tree


def training_step(image, label):
    network, loss = torch.nn.Conv2d(1, 1, 1), SoftDiceclDiceLoss(sigmoid=True)
    optimizer = torch.optim.Adam(network.parameters())

    def step():
        optimizer.zero_grad()
        loss(network(image), label).backward()
        optimizer.step()

    return step


def metric_call(image, label):
    metrics = ClDiceMetric(), BettiErrorMetric()
    return lambda: [metric(label.roll(1, 2), label) for metric in metrics]


@pytest.mark.parametrize("prepare", [training_step, metric_call])
def test_a_thousand_calls_leave_neither_memory_nor_threads(prepare):
    def usage_after(calls):
        for _ in range(calls):
            call()
        gc.collect()
        return psutil.Process().memory_info().rss / 2**20, psutil.Process().num_threads()

    torch.set_num_threads(2)
    # Large enough for the thread pool. A boolean copy kept from each call would add 100 MB.
    call = prepare(*(each[None] for each in create_vessel_tree((330, 320), seed=0)))
    (memory, threads), (later_memory, later_threads) = usage_after(100), usage_after(1000)
    assert later_memory - memory < 25
    assert later_threads <= threads + 1  # The system may still list one that has just been joined.

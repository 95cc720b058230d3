"""What can be shown of the CUDA path on a CPU. Triton cannot both interpret and compile in one process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import monai_topo
from monai_topo.morphology import back_ends, soft_torch


def run_module(*arguments, **environment):
    pytest.importorskip("triton")
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        cwd=Path(__file__).parents[2],
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_kernels_pass_under_the_interpreter():
    assert "skipped" not in run_module("pytest", "-q", "tests/gpu/test_kernels.py", TRITON_INTERPRET="1")


def test_kernels_compile_for_a100_and_h100_and_not_again_for_a_new_shape():
    # Three skeleton kernels and two of distances. Another dtype changes two of them, and 2D three.
    assert run_module("tests.gpu.compile_ahead", "80", "90").split() == ["5", "0", "0", "2", "3"] * 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a launch that fails")
def test_plain_torch_serves_where_triton_is_absent_or_cannot_launch(monkeypatch):
    pytest.importorskip("triton")
    with pytest.warns(UserWarning, match="plain torch serves"):
        assert not back_ends.runs_triton(torch.device("cuda", 0))
    monkeypatch.setitem(sys.modules, "triton", None)
    assert not back_ends.runs_triton(torch.device("cuda", 1))
    assert back_ends.soft_back_end(torch.empty(1, device="meta")) is soft_torch


class HostTensors(TorchDispatchMode):
    """Lists the operators that return a tensor on the CPU."""

    def __init__(self):
        super().__init__()
        self.made_by = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        self.made_by += [operator for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor) and leaf.is_cpu]
        return result


# A tensor on the meta device has no values, so code that runs on it never waits for any.
@pytest.mark.parametrize("name", ["C2FViTAffine", "TemplateC2FViT", "ConvNetAffine", "VTNAffine"])
def test_a_network_step_builds_nothing_on_the_host_and_reads_nothing_back(name):
    with torch.device("meta"):
        network, pair = getattr(monai_topo, name)(img_size=32), torch.empty(2, 2, 30, 41, 25)
    with HostTensors() as host:
        loss = monai_topo.RegistrationLoss()(network(pair), pair)
    loss.backward()
    assert loss.is_meta
    assert host.made_by == []


@pytest.mark.parametrize(
    "name", ["SoftDiceclDice", "CenterlineCrossEntropy", "CenterlineBoundaryDice", "SkeletonRecall"]
)
def test_a_loss_reads_values_in_its_check_alone(name):
    logits, labels = torch.empty(2, 3, 9, 8, device="meta", requires_grad=True), torch.empty(2, 1, 9, 8, device="meta")
    getattr(monai_topo, f"{name}Loss")(softmax=True, to_onehot_y=True)(logits, labels).backward()
    assert logits.grad.is_meta


def test_the_plain_back_end_reads_no_values():
    x, depths = torch.empty(1, 2, 5, 6, 7, device="meta"), torch.tensor([[2, 3]])
    skeleton, rest = soft_torch.skeleton_forward(x, depths, -1)
    assert soft_torch.skeleton_backward(skeleton, x, rest, depths, -1).is_meta
    assert soft_torch.erosions_survived(x, 17).is_meta

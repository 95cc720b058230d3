"""Compiles what the back end launches, for GPUs that are not there. Prints how many kernels each input added."""

import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from monai_topo.morphology import soft_triton
from monai_topo.morphology.distance_triton import distance_powers

INPUTS = (
    (torch.float32, (2, 1, 9, 7, 5)),
    (torch.float32, (1, 3, 16, 1, 32)),
    (torch.float32, (1, 1, 2048, 2048, 1025)),
    (torch.float16, (1, 1, 9, 7, 5)),
    (torch.bfloat16, (1, 1, 9, 7)),
)


def compile_for(capability):
    target, binaries, run = GPUTarget("cuda", capability, 32), set(), JITFunction.run
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: capability, get_current_stream=int, get_current_target=lambda: target
        )
    )

    def compile_only(kernel, *arguments, **options):
        compiled = run(kernel, *arguments, **{**options, "warmup": True})
        assert compiled.asm["cubin"]
        assert f".target sm_{capability}" in compiled.asm["ptx"]
        assert "tt.atomic" not in compiled.asm["ttir"]
        binaries.add(compiled.hash)

    JITFunction.run = compile_only
    for dtype, shape in INPUTS:
        before, x, depths = len(binaries), torch.empty(shape, dtype=dtype, device="meta"), torch.full(shape[:2], 2)
        skeleton, rest = soft_triton.skeleton_forward(x, depths, -1)
        soft_triton.skeleton_backward(skeleton, x, rest, depths, -1)
        soft_triton.erosions_survived(x, 17)
        distance_powers(x, 2, 100)
        print(len(binaries) - before)
    JITFunction.run = run


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        compile_for(int(argument))

"""The time of the import, and of each component's first call in a new process, before and after kernels are cached."""

from __future__ import annotations

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.measure import print_header, print_row

SCRIPT = """
import time, torch, monai
{before}
x = torch.rand(1, 1, 32, 32, 32, requires_grad=True)
mask = (x > 0.5).float()
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
"""
CALLS = {
    "`SoftDiceclDiceLoss`, with backward": "monai_topo.SoftDiceclDiceLoss()(x, mask).backward()",
    "`ClDiceMetric`": "monai_topo.ClDiceMetric()(mask, mask)",
    "`betti_numbers`": "monai_topo.morphology.betti_numbers(mask[0, 0])",
    "`register`": "monai_topo.register(mask[0].roll(2, 1), mask[0])",
    "`CenterOfMassInit`": "monai_topo.CenterOfMassInit()(mask[0], mask[0])",
}


def seconds_in_new_process(before: str, call: str, cache: str) -> str:
    command = [sys.executable, "-c", SCRIPT.format(before=before, call=call)]
    return f"{float(subprocess.check_output(command, env=os.environ | {'NUMBA_CACHE_DIR': cache})):.2f} s"


def main() -> None:
    print_header("first call", "nothing cached", "cached")
    with TemporaryDirectory() as cache:
        print_row("`import monai_topo` after MONAI", "", seconds_in_new_process("", "import monai_topo", cache))
        for name, call in CALLS.items():
            print_row(name, *(seconds_in_new_process("import monai_topo", call, cache) for _ in range(2)))


if __name__ == "__main__":
    main()

import subprocess
import sys

from monai_topo.cli import run_command_line

TWO_RANKS = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]


def run(line):
    return run_command_line(line.split())


def run_on_two_ranks(line):
    command = [sys.executable, *TWO_RANKS, "-m", "monai_topo", *line.split()]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)

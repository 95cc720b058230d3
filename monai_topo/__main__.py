"""``python -m monai_topo``."""

from monai_topo.cli import run_command_line

if __name__ == "__main__":
    raise SystemExit(run_command_line())

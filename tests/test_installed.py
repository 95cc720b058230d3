"""The package as pip installs it, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
USE = """
import monai_topo
from monai_topo.apps.demo import run_demo
from monai_topo.cli import run_command_line

monai_topo.C2FViTAffine.from_pretrained("brain")
assert run_command_line(["bundle", "vessel_segmentation"]) == 0
run_demo("demo", effort=0.02)
print(monai_topo.__file__)
"""


def test_a_wheel_from_the_sdist_holds_every_file_and_runs_the_demo(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    files = (path for path in ROOT.glob("monai_topo/**/*") if path.is_file() and "__pycache__" not in path.parts)
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info" not in name}
        archive.extractall(tmp_path / "site")
    assert packed == {path.relative_to(ROOT).as_posix() for path in files}
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, env=environment, text=True)
    assert output.strip().endswith(str(tmp_path / "site/monai_topo/__init__.py"))
    assert (tmp_path / "demo/demo.png").exists()

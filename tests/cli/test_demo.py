import re

from PIL import Image

from monai_topo.cli import run_command_line


def test_demo_shows_what_it_claims_and_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "demo.png").write_text("mine")
    assert run_command_line(["demo", "--out", str(tmp_path)]) == 0
    figures = map(float, re.findall(r"\d\.\d{3}", capsys.readouterr().out.split("Saved")[0]))
    thin_dice, thin_cldice, broken_dice, broken_cldice, _, trained_cldice, before, after = figures
    assert thin_dice == broken_dice
    assert thin_cldice > broken_cldice + 0.1
    assert trained_cldice > 0.8
    assert after > before + 0.3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo-2.png", "demo.png"]
    assert (tmp_path / "demo.png").read_text() == "mine"
    assert Image.open(tmp_path / "demo-2.png").width > 500


def test_a_bad_folder_fails_before_any_work(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert run_command_line(["demo", "--out", str(tmp_path / "file")]) == 1
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)

"""Results that a release wrote must open in every later one."""

import json
import zlib

from monai_topo.cli import run_command_line


def test_a_version_1_record_marks_its_case_as_finished(tmp_path, capsys):
    (tmp_path / "scan.nii").write_bytes(b"never read")
    checksum = f"{zlib.crc32(b'never read'):08x}"
    record = {
        "format_version": 1,
        "settings": {"transform": "affine", "moving": checksum, "fixed": "mni152"},
        "files": ["transform.tfm"],
        "matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
        "similarity_before": 0.1,
        "similarity_after": 0.3,
        "unrelated": False,
    }
    (tmp_path / "result.json").write_text(json.dumps(record))
    (tmp_path / "transform.tfm").touch()
    assert (
        run_command_line(["register", f"--moving={tmp_path / 'scan.nii'}", "--fixed=mni152", f"--out={tmp_path}"]) == 0
    )
    assert "0 registered, 1 skipped" in capsys.readouterr().out

"""What `make run` runs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

SCENES = Path(__file__).parent / "scenes"


@pytest.fixture
def run(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "busser_ros.run", "--out", tmp_path, *arguments]
        process = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
        left = subprocess.run(
            ["grep", "-ls", tmp_path, *Path("/proc").glob("*/cmdline")],
            capture_output=True,
            text=True,
            check=False,
        )
        assert not left.stdout
        return process

    return start


def test_the_graph_clears_a_table(run, tmp_path):
    process = run()
    assert process.returncode == 0, process.stdout + process.stderr
    assert re.search(r"verdict: (\d) of \1 glasses on the tray\n", process.stdout)
    with Image.open(tmp_path / "run.png") as picture:
        assert min(picture.size) > 200
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("logs/*.log"))


def test_a_full_tray_is_named(run):
    process = run("--scene", SCENES / "too_many.yaml")
    assert process.returncode == 1, process.stdout + process.stderr
    assert "Failed: tray full" in process.stdout
    assert "verdict: 8 of 9 glasses on the tray\n" in process.stdout


@pytest.mark.parametrize("option", ["--scene", "--config"])
def test_a_bad_file_gets_one_line(run, tmp_path, option):
    file = tmp_path / "bad.yaml"
    file.write_text("version: 1\ntrey: {}\n")
    process = run(option, file)
    assert process.returncode == 2
    assert process.stderr == f"busser: {file}:2: trey: unknown key; did you mean 'tray'?\n"

"""The package as users get it: its public names, and a clean install outside the checkout."""

import shutil
import subprocess
import sys

import pytest

import rulec
from tests.conftest import PROJECT


def test_every_public_name_loads():
    assert {"check", "learn", "predict", "Spec"} <= set(rulec.__all__)
    assert all(callable(getattr(rulec, name)) for name in rulec.__all__)


def test_a_closed_pipe_is_quiet_and_keeps_the_verdict(tmp_path):
    (tmp_path / "a.rules").write_text("when x < 1 -> a\n" * 100)
    command = [sys.executable, "-m", "rulec", "check", "--all", tmp_path / "a.rules"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.engines
def test_the_main_job_works_from_a_git_url_and_a_wheel_without_extras(tmp_path):
    def run(*command, status=0):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    run(sys.executable, "-m", "venv", "env")
    pip, command = tmp_path / "env/bin/pip", tmp_path / "env/bin/rulec"
    run(pip, "wheel", "--no-deps", "--wheel-dir", "wheels", f"git+{PROJECT.as_uri()}")
    run(pip, "install", "--no-compile", *(tmp_path / "wheels").glob("rulec-*.whl"))
    shutil.copy(PROJECT / "examples" / "penguins.csv", tmp_path)
    run(command, "learn", "penguins.csv", "--target", "species", "-o", "tree.rules")
    assert "proved" in run(command, "check", "--strict", "tree.rules")
    assert run(command, "predict", "tree.rules", "penguins.csv").count("Gentoo") > 200
    assert '".[plot]"' in run(command, "plot", "tree.rules", "-o", "tree.png", status=2)


def test_a_kill_in_mid_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "a.rules").write_text("if x < 1 -> a\nelif x < 0 -> b\nelse -> c\n")
    kill_at_sync = "import os, signal; os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)"
    script = f"{kill_at_sync}\nfrom rulec.__main__ import run; run()"
    command = [sys.executable, "-c", script, "simplify", "a.rules", "-o", "a.rules"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 143
    assert [path.read_text().count("->") for path in tmp_path.iterdir()] == [3]

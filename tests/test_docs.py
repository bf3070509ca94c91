"""Run the examples in the README and the manual, page by page, and compare what they print.

A command must exit with 0, unless its line ends in a comment such as `# exits 1`.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulec
from rulec.cli.main import COMMANDS
from tests.conftest import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEEDS_A_SHELL = re.compile(r"[|<>*$;&]")


def run_line(cli, line):
    """Plain rulec commands run in this process, which is much quicker."""
    if line.startswith("rulec ") and not NEEDS_A_SHELL.search(re.sub(r"'.*?'|\".*?\"", "", line)):
        return cli(*shlex.split(line, comments=True)[1:])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-o", "pipefail", "-c", line]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})


def run_console(cli, block):
    for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, _, shown = example.partition("\n")
        done = run_line(cli, line)
        assert "Traceback" not in done.stderr
        status = re.search(r"# exits (\d)$", line)
        assert done.returncode == int(status[1] if status else 0), f"{line}\n{done.stderr}"
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        printed = done.stderr + done.stdout, done.stdout + done.stderr, done.stdout
        matches = (doctest.OutputChecker().check_output(shown, each, flags) for each in printed)
        assert not shown.strip() or any(matches), f"$ {line}\n{printed[0]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_as_shown(page, cli, tmp_path, examples):
    shutil.copytree(examples, tmp_path / "examples")
    namespace = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "rules" and (named := re.match(r"# (\S+\.rules)\b", block)):
            Path(named[1]).write_text(block)
        elif language == "console":
            run_console(cli, block)
        elif language == "python":
            exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", BLOCK.sub("", page.read_text())):
        assert (page.parent / target).exists(), target


def test_each_finding_kind_has_an_example_that_gives_just_that_kind():
    kinds = set()
    for language, block in BLOCK.findall((PROJECT / "docs" / "findings.md").read_text()):
        if language == "rules":
            kind = re.match(r"# (\w+)\.rules", block)[1]
            try:
                findings = rulec.check(rulec.parse(block)).findings
            except rulec.SpecError as error:
                findings = error.findings
            assert [finding.kind for finding in findings] == [kind]
            kinds.add(kind)
    errors = {
        "syntax",
        "type",
        "empty",
        "unreachable",
        "gap",
        "overlap",
        "example",
        "require",
        "monotone",
    }
    assert kinds == errors | {"redundant", "sliver", "blank", "vacuous", "stale", "slip"}


@pytest.mark.parametrize("command", [name for names in COMMANDS.values() for name in names])
def test_each_command_is_in_the_manual_and_its_help_has_an_example(command, cli):
    assert f"`rulec {command}" in (PROJECT / "docs" / "commands.md").read_text()
    done = cli(command, "--help")
    assert done.returncode == 0
    assert "Example" in done.stdout and done.stdout.count(f"rulec {command}") > 1

"""What other tools see of rulec: the Pygments lexer, shell completion and pre-commit hooks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_for_filename

from benchmarks.harness import RULEC
from tests.conftest import PROJECT
from tests.language.test_formatter import MESSY


def test_the_lexer_is_registered_and_tells_keywords_from_labels():
    text = "input date: date  # c\nif not `a b` in {in, 2} -> input as top"
    tokens = get_lexer_for_filename("a.rules").get_tokens(text)
    assert [f"{word} {kind[-1]}" for kind, word in tokens if word.strip(" \n:{},")] == [
        *("input Keyword", "date Variable", "date Type", "# c Single"),
        *("if Keyword", "not Word", "`a b` Variable", "in Word", "in Symbol", "2 Number"),
        *("-> Operator", "input Symbol", "as Keyword", "top Label"),
    ]


def test_the_lexer_knows_steps():
    text = "let a: integer = min(b, c) - d\noutput e = sum of\nif r is empty -> f * 2"
    tokens = get_lexer_for_filename("a.rules").get_tokens(text)
    assert [f"{word} {kind[-1]}" for kind, word in tokens if word.isalpha()] == [
        *("let Keyword", "a Variable", "integer Type", "min Builtin", "b Variable", "c Variable"),
        *("d Variable", "output Keyword", "e Variable", "sum Keyword", "of Keyword", "if Keyword"),
        *("r Variable", "is Word", "empty Constant", "f Variable"),
    ]


def test_the_lexer_loses_nothing_of_any_text():
    text = MESSY + 'when "open \t\x0c“ &&  \nof\n'
    tokens = list(get_lexer_for_filename("a.rules").get_tokens_unprocessed(text))
    assert "".join(word for _, _, word in tokens) == text
    assert all(text.startswith(word, start) for start, _, word in tokens)


@pytest.mark.parametrize(
    ("typed", "offered"), [("rulec f", ["fmt"]), ("rulec fmt --d", ["--diff"])]
)
def test_the_shell_completes_commands_and_options(typed, offered):
    request = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    environment = os.environ | request | {"_RULEC_COMPLETE": "complete_bash"}
    done = subprocess.run([RULEC], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == offered


@pytest.mark.engines
def test_the_hooks_run_under_pre_commit(tmp_path):
    def run(*command):
        environment = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
        return subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)

    work = tmp_path / "work"
    work.mkdir()
    run("git", "clone", PROJECT, tmp_path / "rulec").check_returncode()
    revision = run("git", "-C", tmp_path / "rulec", "rev-parse", "HEAD").stdout.strip()
    (work / ".pre-commit-config.yaml").write_text(
        f"repos:\n- repo: {tmp_path / 'rulec'}\n  rev: '{revision}'\n"
        "  hooks: [{id: rulec-fmt}, {id: rulec-check}]\n"
    )
    spec = Path(work, "bands.rules")
    spec.write_text("when x<1->a\n")
    run("git", "init")
    run("git", "add", ".")
    hooks = (sys.executable, "-m", "pre_commit", "run", "--all-files")
    done = run(*hooks)
    assert done.returncode == 1 and "error[gap]" in done.stdout, done.stdout
    assert spec.read_text() == "when x < 1 -> a\n"
    spec.write_text("when x < 1 -> a\nelse       -> b\n")
    assert run(*hooks).stdout.count("Passed") == 2

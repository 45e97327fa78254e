"""Tab completion, asked for as a shell asks."""

import os
import shlex
import shutil
import subprocess

import pytest

import cli
from tests.support.server import COMMAND


def complete(line, **environment):
    asked = {
        "_LINKLOUPE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"linkloupe {line}",
        "COMP_CWORD": str(len(line.split(" "))),
    }
    done = subprocess.run(
        COMMAND, env=os.environ | asked | environment, capture_output=True, text=True, check=True
    )
    return done.stdout.split(), done.stderr


def test_subcommands_are_offered_without_importing_any():
    offered, imports = complete("", PYTHONPROFILEIMPORTTIME="1")
    assert offered == [f"plain,{name}" for name in cli.COMMANDS]
    assert "click" in imports
    assert "commands" not in imports


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("--v", ["plain,--version"]),
        ("check --format j", ["plain,json", "plain,junit"]),
        ("check README.md do", ["file,do"]),
        ("inspect --r", ["plain,--render"]),
        ("restore back", ["file,back"]),
        ("user disable ", []),
    ],
)
def test_completing_makes_no_data_folder(line, offered, tmp_path):
    assert complete(line, LINKLOUPE_DATA_DIR=str(tmp_path / "new")) == (offered, "")
    assert not (tmp_path / "new").exists()


def test_account_names_are_offered(owner):
    assert complete(f"key add {owner.name[0]}") == ([f"plain,{owner.name}"], "")
    assert complete("user reset zz") == ([], "")


@pytest.mark.parametrize("content", [b"", b"Not a database, and long enough to be read as one."])
def test_a_database_that_is_old_or_unreadable_is_left_alone(content, tmp_path):
    (file := tmp_path / "linkloupe.db").write_bytes(content)
    assert complete("user reset ", LINKLOUPE_DATA_DIR=str(tmp_path)) == ([], "")
    assert file.read_bytes() == content


@pytest.fixture
def environment(tmp_path):
    """One that has the command on its path."""
    (program := tmp_path / "linkloupe").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    return os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}


def test_the_printed_script_works_in_bash(environment):
    script = """eval "$(linkloupe completion bash)"
        COMP_WORDS=(linkloupe completion z) COMP_CWORD=2
        _linkloupe_completion linkloupe; echo "${COMPREPLY[@]}" """
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "zsh\n"


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_shows_a_description_with_its_commas(environment, tmp_path):
    script = "linkloupe completion fish | source; complete --do-complete 'linkloupe ser'"
    shown = subprocess.check_output(
        ["fish", "--no-config", "-c", script], env=environment | {"HOME": str(tmp_path)}, text=True
    )
    assert shown == f"serve\t{cli.COMMANDS['serve'][1]}\n"

"""Every `python` and `sh` block of the manual runs, in page order, in an empty folder."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from gm_pipelines.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Any other name would let a block that looks runnable escape the test.
LANGUAGES = {"python", "sh", "console", "text", "json", "yaml", "toml", "tcl", "csv", "bibtex"}


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [token for token in tokens if token.type == "fence"]


def run_page(page):
    namespace = {"__name__": "manual"}
    for block in blocks(page):
        if block.info == "python":
            # Blank lines in front make a traceback point at the page's own line.
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), namespace)
        elif block.info == "sh":
            run_shell(block.content)


def run_shell(script):
    """Plain `gm-pipelines` commands run in this process, which saves importing torch for each."""
    lines = script.replace("\\\n", " ").splitlines()
    if not re.search(r"[$`|&;<>*?(){}~]", re.sub(r"(^|\s)#.*|'[^'\n]*'", "", script)):
        commands = [words for line in lines if (words := shlex.split(line, comments=True))]
        if all(words[0] == "gm-pipelines" for words in commands):
            for words in commands:
                result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
                assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
            return
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, empty_folder):
    assert {block.info for block in blocks(page)} <= LANGUAGES | {""}
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_that_exist(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    targets = [token.attrGet("href") or token.attrGet("src") or "" for token in inline]
    files = {target.partition("#")[0] for target in targets if ":" not in target}
    assert [file for file in files if not (page.parent / file).exists()] == []


@pytest.mark.parametrize(
    ("language", "code"),
    [("python", "assert False"), ("sh", "false | cat; true"), ("sh", "gm-pipelines nonsense")],
)
def test_a_broken_snippet_fails_its_page(language, code, empty_folder):
    page = empty_folder / "page.md"
    page.write_text(f"1. A step:\n\n   ```{language}\n   {code}\n   ```\n")
    with pytest.raises(AssertionError):
        run_page(page)

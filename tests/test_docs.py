"""Every `python` and `sh` block of the manual runs, in page order, in an empty folder."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from gm_pipelines.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Any other name would let a block that looks runnable escape the test.
LANGUAGES = {"python", "sh", "console", "text", "json", "yaml", "toml", "tcl", "csv", "bibtex"}


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [token for token in tokens if token.type == "fence"]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run_page(page):
    namespace = {"__name__": "manual"}
    for block in blocks(page):
        if block.info == "python":
            # Blank lines in front make a traceback point at the page's own line.
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), namespace)
        elif block.info == "sh":
            run_shell(block.content)


def run_shell(script):
    """Plain commands run in this process, which saves importing torch for each."""
    lines = script.replace("\\\n", " ").splitlines()
    if not re.search(r"[$`|&;<>*?(){}~]", re.sub(r"(^|\s)#.*|'[^'\n]*'", "", script)):
        commands = [words for line in lines if (words := shlex.split(line, comments=True))]
        if all(words[0] in ("gm-pipelines", "python") for words in commands):
            for words in commands:
                (run_python if words[0] == "python" else run_command)(*words[1:])
            return
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"


def run_command(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"


def run_python(first, *words):
    """A module, or a script of the repository."""
    with patch.object(sys, "argv", list(words) if first == "-m" else [first, *words]):
        try:
            if first == "-m":
                runpy.run_module(words[0], run_name="__main__")
            else:
                runpy.run_path(str(ROOT / first), run_name="__main__")
        except SystemExit as stop:
            assert not stop.code, shlex.join([first, *words])


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_snippets_run(page, empty_folder):
    assert {block.info for block in blocks(page)} <= LANGUAGES | {""}
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings_that_exist(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    targets = [token.attrGet("href") or token.attrGet("src") or "" for token in inline]
    for file, _, heading in (target.partition("#") for target in targets if ":" not in target):
        path = page.parent / file if file else page
        assert path.exists(), file
        assert not heading or heading in anchors(path), f"{file}#{heading}"


@pytest.mark.parametrize(
    ("language", "code"),
    [("python", "assert False"), ("sh", "false | cat; true"), ("sh", "gm-pipelines nonsense")],
)
def test_a_broken_snippet_fails_its_page(language, code, empty_folder):
    page = empty_folder / "page.md"
    page.write_text(f"1. A step:\n\n   ```{language}\n   {code}\n   ```\n")
    with pytest.raises(AssertionError):
        run_page(page)


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [name_of(page) for page in PAGES[1:] if f"(docs/{name_of(page)})" not in readme] == []

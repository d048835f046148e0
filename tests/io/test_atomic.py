import json
from pathlib import Path

import pytest

from gm_pipelines.io.atomic import MANIFEST, staged_file, staged_folder


def write(folder, files, overwrite=False):
    with staged_folder(folder, overwrite) as staged:
        for name, text in files.items():
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_text(text)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.mark.parametrize("stage", [staged_file, staged_folder])
def test_an_interrupted_write_leaves_nothing(tmp_path, stage):
    with pytest.raises(KeyboardInterrupt), stage(tmp_path / "out") as staged:
        (staged / "a" if staged.is_dir() else staged).write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_existing_output_is_refused_before_any_work(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(ValueError, match="not empty"):
        staged_folder(tmp_path).__enter__()
    with pytest.raises(ValueError, match="already exists"):
        staged_file(tmp_path / "a").__enter__()
    with pytest.raises(ValueError, match="Cannot write"):
        staged_folder(tmp_path / "a" / "out").__enter__()


def test_overwrite_replaces_earlier_output_and_keeps_the_users_files(tmp_path):
    out = tmp_path / "out"
    write(out, {"a": "1", "sub/b": "1"})
    (out / "notes").write_text("mine")
    write(out, {"a": "2", "c": "2"}, overwrite=True)
    assert contents(out) == {"a": "2", "c": "2", "notes": "mine"}
    assert not (out / "sub").exists()
    with pytest.raises(ValueError, match="notes was not written by gm-pipelines"):
        write(out, {"notes": "3"}, overwrite=True)
    assert contents(out) == {"a": "2", "c": "2", "notes": "mine"}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "thesis").write_text("mine")
    write(tmp_path / "out", {"a": "1"})
    (tmp_path / "out" / MANIFEST).write_text(json.dumps(["a", "../thesis"]))
    write(tmp_path / "out", {"b": "2"}, overwrite=True)
    assert contents(tmp_path) == {"thesis": "mine", "out/b": "2"}


@pytest.mark.parametrize("moves_allowed", range(4))
def test_an_interrupted_swap_restores_the_earlier_output(tmp_path, monkeypatch, moves_allowed):
    write(tmp_path, {"a": "1", "b": "1"})
    rename, calls = Path.rename, []

    def interrupted_once(source, destination):
        calls.append(source)
        if len(calls) == moves_allowed + 1:
            raise KeyboardInterrupt
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"a": "2", "c": "2"}, overwrite=True)
    assert contents(tmp_path) == {"a": "1", "b": "1"}

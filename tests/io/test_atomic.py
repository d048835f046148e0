import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gm_pipelines.io.atomic import MANIFEST, reading, staged_file, staged_folder, staged_update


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
    write(tmp_path / "out", {"a": "mine"})
    listed = json.loads((tmp_path / "out" / MANIFEST).read_text())
    (tmp_path / "out" / MANIFEST).write_text(json.dumps(listed | {"../thesis": listed["a"]}))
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
    write(tmp_path, {"d": "3"}, overwrite=True)
    assert contents(tmp_path) == {"d": "3"}


@pytest.mark.parametrize("new", [{"a": "2"}, {"c": "2"}])
def test_an_edited_file_is_neither_replaced_nor_removed(tmp_path, new):
    write(tmp_path, {"a": "1", "b": "1"})
    (tmp_path / "a").write_text("e")
    with pytest.raises(ValueError, match="a has been edited"):
        write(tmp_path, new, overwrite=True)
    assert contents(tmp_path) == {"a": "e", "b": "1"}
    (tmp_path / "a").unlink()
    write(tmp_path, new, overwrite=True)
    assert contents(tmp_path) == new


def test_a_file_edited_during_the_work_is_kept(tmp_path):
    write(tmp_path, {"a": "1"})
    with pytest.raises(ValueError, match="edited"), staged_folder(tmp_path, overwrite=True):
        (tmp_path / "a").write_text("e")
    assert contents(tmp_path) == {"a": "e"}


def test_a_folder_that_lists_names_alone_is_left_as_it_is(tmp_path):
    (tmp_path / "a").write_text("perhaps edited")
    (tmp_path / MANIFEST).write_text('["a"]')
    with pytest.raises(ValueError, match="no checksums"):
        write(tmp_path, {"b": "2"}, overwrite=True)
    assert contents(tmp_path) == {"a": "perhaps edited"}


def test_an_update_replaces_only_its_own_names(tmp_path):
    def update(files):
        with staged_update(tmp_path) as staged:
            for name, text in files.items():
                (staged / name).write_text(text)

    update({"a": "1", "b": "1", "c": "1"})
    (tmp_path / "b").write_text("e")
    with pytest.raises(ValueError, match="b has been edited"):
        update({"a": "2", "b": "2"})
    update({"a": "2", "b": "e"})
    assert contents(tmp_path) == {"a": "2", "b": "e", "c": "1"}


@pytest.mark.parametrize("read", ["out", "out/sub", "out/sub/a", "link", "out/sub/../sub/a"])
def test_an_input_is_never_overwritten(tmp_path, read):
    write(tmp_path / "out", {"sub/a": "1"})
    (tmp_path / "link").symlink_to(tmp_path / "out/sub/a")
    with reading([tmp_path / read]), pytest.raises(ValueError, match="is an input"):
        write(tmp_path / "out", {"b": "2"}, overwrite=True)
    assert contents(tmp_path / "out") == {"sub/a": "1"}


def test_output_may_lie_inside_a_folder_that_is_read(tmp_path):
    with reading([tmp_path, None]):
        for text in "12":
            write(tmp_path / "out", {"a": text}, overwrite=True)
    assert contents(tmp_path) == {"out/a": "2"}


WRITER = """
import sys
from gm_pipelines.io.atomic import staged_folder
with staged_folder(sys.argv[1]) as staged:
    (staged / "a").write_text("half")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_process_leaves_nothing_for_good(tmp_path, stop):
    command = [sys.executable, "-c", WRITER, tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write(tmp_path / "other", {"a": "1"})
        assert "half" in contents(tmp_path).values()  # it is in use, so it is not cleared
        writer.send_signal(stop)
        assert writer.wait() != 0
    if stop == signal.SIGKILL:
        write(tmp_path / "other", {"a": "1"}, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["other"]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL

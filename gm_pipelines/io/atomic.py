"""Output that appears whole or not at all, and that never destroys a user's own files."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Lists the files that were written into a folder, which are all that `overwrite` may delete.
MANIFEST = ".gm-pipelines-files"
_SCRATCH_PREFIX = ".gm-pipelines-partial-"


@contextmanager
def staged_file(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.is_dir():
        raise ValueError(f"{path} is a folder: give the name of a file.")
    if target.exists() and not (overwrite and target.is_file()):
        raise ValueError(f"{path} already exists: choose another name, or use --overwrite.")
    with _scratch_folder(target.parent, path) as scratch:
        yield scratch / target.name
        (scratch / target.name).replace(target)


@contextmanager
def staged_folder(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty scratch folder, whose files appear in `path` if the block succeeds.

    `path` must be new or empty. With `overwrite` it may hold earlier output, which is replaced;
    files that anything else put there are kept.
    """
    target = Path(path).resolve()
    _check_folder(target, path, overwrite)
    with _scratch_folder(target if target.exists() else target.parent, path) as scratch:
        staged = scratch / "new"
        staged.mkdir()
        yield staged
        names = _files_under(staged)
        _check_folder(target, path, overwrite)
        if target.exists():
            _swap_files(names, staged, target, scratch / "old")
        else:
            _write_manifest(staged, names)
            staged.rename(target)


@contextmanager
def _scratch_folder(parent: Path, output: str | Path) -> Iterator[Path]:
    """A hidden folder on the output's own disk, so that moving out of it is one step."""
    scratch = parent / f"{_SCRATCH_PREFIX}{secrets.token_hex(4)}"
    try:
        scratch.mkdir(parents=True)
    except OSError as error:
        raise ValueError(f"Cannot write {output}: {error.strerror}.") from error
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_folder(target: Path, shown: str | Path, overwrite: bool) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise ValueError(f"{shown} is a file: give the name of a folder.")
    if not overwrite and any(not p.name.startswith(_SCRATCH_PREFIX) for p in target.iterdir()):
        raise ValueError(f"{shown} is not empty: choose another folder, or use --overwrite.")


def _files_under(folder: Path) -> set[str]:
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return set(found) - {MANIFEST}


def _earlier_output(folder: Path) -> set[str]:
    """The files of the manifest that are still there, and really inside the folder."""
    manifest = folder / MANIFEST
    if not manifest.is_file():
        return set()
    try:
        listed = {str(name) for name in json.loads(manifest.read_text())}
    except (ValueError, TypeError) as error:
        raise ValueError(f"{manifest} is damaged, so nothing there is overwritten.") from error
    return listed & _files_under(folder)


def _write_manifest(folder: Path, names: set[str]) -> None:
    with staged_file(folder / MANIFEST, overwrite=True) as manifest:
        manifest.write_text(json.dumps(sorted(names), indent=0))


def _swap_files(names: set[str], staged: Path, target: Path, discarded: Path) -> None:
    """Replace the earlier output in `target`, and put it back if that is interrupted."""
    earlier = _earlier_output(target)
    if foreign := sorted(name for name in names - earlier if (target / name).exists()):
        raise ValueError(
            f"{target / foreign[0]} was not written by gm-pipelines, so it is not overwritten: "
            "move it, or choose another folder."
        )
    moves = [(target / name, discarded / name) for name in sorted(earlier)]
    moves += [(staged / name, target / name) for name in sorted(names)]
    # If the process is killed part way, the next run may still replace what is left of either.
    _write_manifest(target, earlier | names)
    started = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            started.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(started):
            if not source.exists():
                destination.rename(source)
        _write_manifest(target, earlier)
        raise
    _write_manifest(target, names)
    for name in earlier - names:
        for parent in (target / folder for folder in Path(name).parents[:-1]):
            if parent.is_dir() and not any(parent.iterdir()):
                parent.rmdir()

"""Output that appears whole or not at all, and never destroys an input or a user's own work."""

import hashlib
import json
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

# Gives the SHA-256 of each file that was written into a folder: all that `overwrite` may delete.
MANIFEST = ".gm-pipelines-files"
_SCRATCH_PREFIX = ".gm-pipelines-partial-"
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

Inputs = Collection[str | Path | None]

_inputs: ContextVar[tuple[Inputs, ...]] = ContextVar("inputs", default=())


@contextmanager
def reading(paths: Inputs) -> Iterator[None]:
    """Within this block, no staged output removes or replaces one of `paths`.

    A folder stands for all that it holds, except for an output that lies inside it: name the files
    that are read there. `paths` may still grow, since it is consulted again when output is placed.
    """
    token = _inputs.set((*_inputs.get(), paths))
    try:
        yield
    finally:
        _inputs.reset(token)


@contextmanager
def staged_file(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    _check_file(target, path, overwrite)
    _clear_stale_once(target.parent)
    with scratch_folder(target.parent, path) as staged:
        yield staged / target.name
        _check_file(target, path, overwrite)
        (staged / target.name).replace(target)


@contextmanager
def staged_folder(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty scratch folder, whose files appear in `path` if the block succeeds.

    `path` must be new or empty. With `overwrite` it may hold earlier output, which is replaced
    unless it has been edited; files that anything else put there are kept.
    """
    target = Path(path).resolve()
    _replaceable(target, path, overwrite)
    with _scratch_for(target, path) as staged:
        yield staged
        _place(staged, target, _replaceable(target, path, overwrite))


@contextmanager
def staged_update(path: str | Path, dropping: Iterable[str] = ()) -> Iterator[Path]:
    """Like `staged_folder` with `overwrite`, but earlier output of other names stays.

    That named in `dropping` goes even if nothing takes its place.
    """
    target = Path(path).resolve()
    _check_folder(target, path)
    with _scratch_for(target, path) as staged:
        yield staged
        written, present = _written(target), _digests(target, {*_files_under(staged), *dropping})
        same = dict(present.items() & _digests(staged, present).items())
        changed = {name: present[name] for name in present if name in written and name not in same}
        _refuse_edited(target, changed, written)
        _place(staged, target, same | changed)


def _check_file(target: Path, shown: str | Path, overwrite: bool) -> None:
    if target.is_dir():
        raise ValueError(f"{shown} is a folder: give the name of a file.")
    if target.exists():
        _refuse_inputs(target.parent, [target.name], folders=False)
        if not (overwrite and target.is_file()):
            raise ValueError(f"{shown} already exists: choose another name, or give `overwrite`.")


def _check_folder(target: Path, shown: str | Path) -> None:
    if target.exists() and not target.is_dir():
        raise ValueError(f"{shown} is a file: give the name of a folder.")


def _replaceable(target: Path, shown: str | Path, overwrite: bool) -> dict[str, str]:
    """The earlier output in `target`, with its digests, if all of it may go."""
    _check_folder(target, shown)
    if not overwrite and any(not p.name.startswith(_SCRATCH_PREFIX) for p in target.glob("*")):
        raise ValueError(f"{shown} is not empty: choose another folder, or give `overwrite`.")
    written = _written(target)
    _refuse_inputs(target, written, folders=True)
    earlier = _digests(target, written)
    _refuse_edited(target, earlier, written)
    return earlier


def _refuse_inputs(folder: Path, names: Iterable[str], folders: bool) -> None:
    """Files are compared by identity, so a link or another spelling hides nothing."""
    if not (names := sorted(names)):
        return
    read = {_identity(Path(path)) for paths in _inputs.get() for path in paths if path} - {None}
    for name in names:
        places = [Path(name), *Path(name).parents] if folders else [Path(name)]
        if any(_identity(folder / place) in read for place in places):
            raise ValueError(
                f"{folder / name} is an input, so it is not overwritten: write somewhere else."
            )


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _refuse_edited(folder: Path, digests: Mapping[str, str], written: Mapping[str, str]) -> None:
    for name, digest in sorted(digests.items()):
        if not written[name]:
            raise ValueError(
                f"{folder} was written by gm-pipelines 0.1, which kept no checksums, so an edit "
                "there would go unseen: delete the folder yourself, or choose another."
            )
        if digest not in written[name].split():
            raise ValueError(
                f"{folder / name} has been edited, so it is not overwritten: move or delete it, "
                "or choose another folder."
            )


def _files_under(folder: Path) -> set[str]:
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return set(found) - {MANIFEST}


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    digests = {}
    for name in (name for name in names if (folder / name).is_file()):
        with (folder / name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _written(folder: Path) -> dict[str, str]:
    """The entries of the manifest whose files are still there, and really inside the folder."""
    manifest = folder / MANIFEST
    if not manifest.is_file():
        return {}
    try:
        listed = json.loads(manifest.read_text())
        listed = dict.fromkeys(listed, "") if isinstance(listed, list) else dict(listed)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{manifest} is damaged, so nothing there is overwritten.") from error
    return {name: str(listed[name]) for name in _files_under(folder) & set(listed)}


def _place(staged: Path, target: Path, earlier: Mapping[str, str]) -> None:
    """Put the staged files in place of the `earlier` ones, and undo that if it is interrupted."""
    new, before = _digests(staged, _files_under(staged)), _written(target)

    def record(entries: Mapping[str, str], folder: Path = target) -> None:
        draft = staged.with_name(MANIFEST)
        draft.write_text(json.dumps(entries, indent=0, sort_keys=True))
        draft.replace(folder / MANIFEST)

    if not target.exists():
        record(new, staged)
        staged.rename(target)
        return
    if foreign := sorted(name for name in new if name not in earlier and (target / name).exists()):
        raise ValueError(
            f"{target / foreign[0]} was not written by gm-pipelines, so it is not overwritten: "
            "move it, or choose another folder."
        )
    moves = [(target / name, staged.with_name("old") / name) for name in sorted(earlier)]
    moves += [(staged / name, target / name) for name in sorted(new)]
    started = []
    try:
        # If the process is killed part way, the next run may still replace what is left of either.
        record(before | {name: f"{earlier.get(name, '')} {new[name]}" for name in new})
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            started.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(started):
            if not source.exists():
                destination.rename(source)
        record(before)
        raise
    record({name: digest for name, digest in before.items() if name not in earlier} | new)
    for name in set(earlier) - set(new):
        for parent in (target / folder for folder in Path(name).parents[:-1]):
            if parent.is_dir() and not any(parent.iterdir()):
                parent.rmdir()


@contextmanager
def _scratch_for(target: Path, shown: str | Path) -> Iterator[Path]:
    for place in (target.parent, target):
        clear_stale(place)
    with scratch_folder(target if target.exists() else target.parent, shown) as staged:
        yield staged


@contextmanager
def scratch_folder(parent: Path, output: str | Path) -> Iterator[Path]:
    """A hidden folder on the output's own disk, so that moving out of it is one step.

    It is locked while in use, which tells it from one that a killed process left.
    """
    from filelock import FileLock

    scratch = parent / f"{_SCRATCH_PREFIX}{secrets.token_hex(4)}"
    with _unwinding_when_stopped():
        try:
            scratch.mkdir(parents=True)
        except OSError as error:
            raise ValueError(f"Cannot write {output}: {error.strerror}.") from error
        try:
            with FileLock(scratch / "lock"):
                (scratch / "new").mkdir()
                yield scratch / "new"
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def clear_stale(folder: Path) -> None:
    """Delete the scratch folders that killed processes left in `folder`."""
    from filelock import FileLock

    for staged in folder.glob(f"{_SCRATCH_PREFIX}*/new"):
        with suppress(OSError):  # it is in use, or another user's
            with FileLock(staged.with_name("lock"), timeout=0):
                pass
            shutil.rmtree(staged.parent)


# Thousands of files may go into one folder, and each would list all those before it.
_clear_stale_once = lru_cache(clear_stale)


@contextmanager
def _unwinding_when_stopped() -> Iterator[None]:
    """Let SIGTERM end the program as Ctrl-C does, unless the program has its own answer to it."""
    in_main = threading.current_thread() is threading.main_thread()
    taken = [stop for stop in _STOP_SIGNALS if in_main and signal.getsignal(stop) is signal.SIG_DFL]
    for stop in taken:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in taken:
            signal.signal(stop, signal.SIG_DFL)

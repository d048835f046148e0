"""The record files in a user's download."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from gm_pipelines import limits
from gm_pipelines.io.archives import unpack
from gm_pipelines.io.flatfile import Flatfile
from gm_pipelines.io.records import record_files
from gm_pipelines.io.text import naming

_DEEPEST_ARCHIVE = 2

File = tuple[str, str]  # its path, and its name as the user knows it


class Sources:
    """Lists the files to read. Archives are unpacked, and PEER's search results are flatfiles."""

    def __init__(
        self,
        scratch: Path,
        not_records: list[Path],
        known: Flatfile,
        rejected: list[tuple[str, str]],
    ) -> None:
        self._scratch, self._not_records = scratch, not_records
        self._known, self._rejected = known, rejected
        self._archives, self._allowance = 0, limits.MAX_ARCHIVE_BYTES

    def files(self, source: Path) -> list[File]:
        if source.is_dir():
            return list(self._in_folder(source.resolve(), "", 0))
        with naming(source):
            return list(self._in_folder(self._unpacked(source), "", 1))

    def _in_folder(self, folder: Path, prefix: str, depth: int) -> Iterator[File]:
        # The output may lie in the folder that is read, but so may the unpacked archives in it.
        left_out = tuple(
            f"{path}{os.sep}" for path in self._not_records if path != folder and not depth
        )
        for path in record_files(folder):
            shown = prefix + path.relative_to(folder).as_posix()
            shown = shown.encode(errors="replace").decode()
            if f"{path}{os.sep}".startswith(left_out):
                continue
            try:
                if path.suffix.lower() == ".zip" and depth < _DEEPEST_ARCHIVE:
                    yield from self._in_folder(self._unpacked(path), f"{shown}/", depth + 1)
                elif "searchresults" in path.name.lower():
                    self._known.add(path)
                else:
                    yield str(path), shown
            except ValueError as error:
                self._rejected.append((shown, str(error).removeprefix(f"{path}: ")))

    def _unpacked(self, archive: Path) -> Path:
        self._archives += 1
        folder = self._scratch / str(self._archives)
        try:
            self._allowance -= unpack(archive, folder, self._allowance)
        except ValueError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return folder

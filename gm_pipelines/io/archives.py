"""Zip archives, unpacked within limits."""

import shutil
import zipfile
import zlib
from pathlib import Path

from gm_pipelines import limits

_MOST_FILES = 1_000_000


def unpack(archive: Path, folder: Path, allowance: int) -> int:
    """Unpack into a new `folder` and return the bytes written, which `allowance` bounds.

    zipfile keeps every member inside the folder, and reads none past its stated size.
    """
    try:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            size = sum(member.file_size for member in members)
            if size > allowance or len(members) > _MOST_FILES:
                raise ValueError(
                    f"The archive unpacks to {size / 1e9:,.1f} GB in {len(members):,} files, over "
                    f"the limit of {limits.MAX_ARCHIVE_BYTES / 1e9:g} GB or {_MOST_FILES:,} files."
                )
            folder.mkdir(parents=True)
            if size > shutil.disk_usage(folder).free:
                raise OSError(
                    f"{archive.name} unpacks to {size / 1e9:,.1f} GB: the disk is too full."
                )
            opened.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"The archive is damaged or locked: {error}.") from error
    return size

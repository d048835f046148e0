"""Zip archives, unpacked within limits."""

import errno
import shutil
import zipfile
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
            if size <= allowance and len(members) <= _MOST_FILES:
                folder.mkdir(parents=True)
                if size > shutil.disk_usage(folder).free:
                    needed = f"{archive.name} needs {size / 1e9:,.1f} GB of disk to be unpacked"
                    raise OSError(errno.ENOSPC, needed)
                opened.extractall(folder)
                return size
    except Exception as error:  # zipfile passes on the errors of its decompressors and of bad names
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise ValueError(f"The archive is damaged or locked: {error}.") from error
    raise ValueError(
        f"The archive unpacks to {size / 1e9:,.1f} GB in {len(members):,} files, over "
        f"the limit of {limits.MAX_ARCHIVE_BYTES / 1e9:g} GB or {_MOST_FILES:,} files."
    )

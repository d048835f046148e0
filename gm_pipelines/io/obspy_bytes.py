"""ObsPy's objects as the bytes of a file."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any


def encoded(content: Any, format: str, **options: Any) -> bytes:
    """ObsPy writes miniSEED in a C callback, which drops a block on any exception and goes on.

    So it writes to memory, where no disk is full, and in a thread, where no Ctrl-C arrives.
    """
    file = BytesIO()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(content.write, file, format, **options).result()
    return file.getvalue()

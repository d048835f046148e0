"""Serving the page to this computer alone, from a work folder that goes when the server does."""

import os
import socket
import threading
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from urllib.parse import urlsplit

from gm_pipelines import limits
from gm_pipelines.io.atomic import clear_stale, scratch_folder

LOOPBACK, USUAL_PORT = "127.0.0.1", 7860
_LARGEST_UPLOAD = 10 * limits.MAX_FILE_BYTES  # of all the files chosen at once
_CONTENT_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


def serve_app(port: int | None = None, browser: bool = True, host: str = LOOPBACK) -> None:
    """Run the app until it is stopped. Another `host` is for a Space: it lets anyone in."""
    temporary = Path(gettempdir())
    clear_stale(temporary)
    with _listening(host, port) as listener, scratch_folder(temporary, temporary) as work:
        work.chmod(0o700)
        # Gradio reads its settings as it is imported. Those of the user's other apps could widen
        # what this one serves.
        for name in [name for name in os.environ if name.startswith("GRADIO_")]:
            del os.environ[name]
        os.environ.update(GRADIO_TEMP_DIR=str(work), GRADIO_ANALYTICS_ENABLED="False")

        import uvicorn

        from gm_pipelines.app.page import web_app

        guarded = _Guard(web_app(work), local=host == LOOPBACK)
        url = f"http://{host}:{listener.getsockname()[1]}"
        print(f"The app is at {url}. Ctrl-C stops it.", flush=True)
        if browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        config = uvicorn.Config(guarded, log_level="critical", timeout_graceful_shutdown=1)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int | None) -> socket.socket:
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(host, 0)
        raise ValueError(f"`port` {port} is not free: choose another.") from error


class _Guard:
    """Refuses other sites' pages and the relaying of URLs, and keeps the page from other hosts."""

    def __init__(self, app: Any, local: bool) -> None:
        self.app, self.local = app, local

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        from starlette.responses import Response

        async def with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                policy = (b"content-security-policy", _CONTENT_POLICY)
                message["headers"] = [*message.get("headers", ()), policy]
            await send(message)

        refusal = scope["type"] != "lifespan" and self._refusal(scope)
        answer = Response(status_code=refusal) if refusal else self.app
        await answer(scope, receive, with_policy)

    def _refusal(self, scope: dict[str, Any]) -> HTTPStatus | None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        host = headers.get(b"host", "")
        # Any site can point its own name at this computer, or have its page post here.
        own_name = host.partition(":")[0] in (LOOPBACK, "localhost")
        own_page = urlsplit(headers.get(b"origin", f"//{host}")).netloc == host
        if "://" in scope["path"] or (self.local and not (own_name and own_page)):
            return HTTPStatus.FORBIDDEN
        too_large = int(headers.get(b"content-length", 0)) > _LARGEST_UPLOAD
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE if too_large else None

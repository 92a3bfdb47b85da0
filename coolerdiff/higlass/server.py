"""``view``: the viewer, served to this machine alone."""

import getpass
import logging
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from werkzeug.serving import WSGIRequestHandler, make_server

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError, describe
from coolerdiff.higlass.app import create_app
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.scripts import cached_scripts
from coolerdiff.higlass.settings import HOST, PORT

logger = logging.getLogger(__name__)

_TOKEN_BYTES, _SECONDS_TO_OPEN = 24, 120


def view(
    folder: PathLike,
    *,
    resolution: int | str | None = None,
    layout: str | None = None,
    levels: Sequence[str] | str = (),
    port: int | None = None,
    offline: bool = False,
    browser: bool = False,
    token: bool = True,
) -> None:
    """Show a result in HiGlass: print an address, and serve it until interrupted.

    Parameters
    ----------
    folder
        A result or its folder.
    resolution
        Of the calls and tracks, and the finest of the maps. By default, the one with most calls.
    layout
        ``"side-by-side"``, ``"difference"`` or ``"band"``.
    levels
        Those of ``--test`` whose maps the bands show; by default all, up to eight.
    port
        By default 8989, or a free one if that is taken.
    offline
        Serve HiGlass' scripts too, from a cache that npm fills once.
    browser
        Open the address in the web browser.
    token
        Put a new secret into the address, and answer only those who know it. Without one, all
        who are logged in to this machine can open the viewer.

    Returns
    -------
    None
        After Ctrl-C. In Jupyter, :meth:`Result.view` shows the maps and returns at once.

    Examples
    --------
    >>> coolerdiff.view("out/", layout="band", browser=True)
    """
    with (
        suppress(KeyboardInterrupt),
        serving(
            folder,
            resolution=resolution,
            layout=layout,
            levels=levels,
            port=port,
            offline=offline,
            token=token,
        ) as url,
    ):
        print(url, flush=True)
        logger.info("Open this address in a browser. Ctrl-C stops the viewer.")
        if "SSH_CONNECTION" in os.environ:
            number, login = urlsplit(url).port, f"{getpass.getuser()}@{socket.gethostname()}"
            tunnel = f"ssh -N -L {number}:{HOST}:{number} {login}"
            logger.info("First run this on your own computer: %s", tunnel)
        if browser and token:
            _open_privately(url)
        elif browser:
            webbrowser.open(url)
        threading.Event().wait()


def _open_privately(url: str) -> None:
    """Other users can read a browser's command line, so the token is passed in a file.

    A browser from a snap sees only the home folder, and nothing hidden there.
    """
    home = Path.home() if os.access(Path.home(), os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="coolerdiff-view-", dir=home) as private:
        page = Path(private, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0;url={url}">')
        webbrowser.open(page.as_uri())
        threading.Event().wait(_SECONDS_TO_OPEN)


@contextmanager
def serving(
    folder: PathLike,
    *,
    resolution: int | str | None = None,
    layout: str | None = None,
    levels: Sequence[str] | str = (),
    port: int | None = None,
    offline: bool = False,
    token: bool = True,
) -> Iterator[str]:
    """Like :func:`view`, but serve from a thread while the block runs, and yield the address."""
    with closing(Catalog(folder)) as source, _listen(port) as listener:
        secret = secrets.token_hex(_TOKEN_BYTES) if token else None
        scripts = cached_scripts() if offline else None
        app = create_app(source, resolution, layout, scripts, secret, levels)
        server = make_server(HOST, 0, app, True, request_handler=_Handler, fd=listener.fileno())
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}/" + (
                f"?token={secret}" if token else ""
            )
        finally:
            server.shutdown()
            thread.join()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(f"cannot use port {port} ({describe(error)}); name another") from error


class _Handler(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        logger.debug(message, *args)

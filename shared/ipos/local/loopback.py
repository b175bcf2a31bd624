"""Serving a WSGI application to this machine alone."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any
from wsgiref.types import WSGIApplication

from werkzeug.serving import WSGIRequestHandler, make_server

from ipos.errors import InputError

HOST = "127.0.0.1"
STOP_POLL_SECONDS = 0.05


class _QuietHandler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: Any) -> None:
        """Request lines hold callers' positions."""


@contextmanager
def serving(application: WSGIApplication, port: int) -> Iterator[str]:
    """Yields the URL. Port 0 takes any free one."""
    try:
        listener = socket.create_server((HOST, port), backlog=128)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from error
    with listener:
        port = listener.getsockname()[1]
        server = make_server(
            HOST, port, application, True, request_handler=_QuietHandler, fd=listener.fileno()
        )
        Thread(target=server.serve_forever, args=(STOP_POLL_SECONDS,), daemon=True).start()
        try:
            yield f"http://{HOST}:{port}"
        finally:
            server.shutdown()

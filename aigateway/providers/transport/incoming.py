"""Gathers a response from httptools, which is Node's HTTP parser and does no I/O."""

import httptools

from aigateway.providers.transport.failures import NotHttp

# The most that may come without any of the body: headers, trailers, interim responses.
MAX_HEAD_BYTES = 100 * 1024
SWITCHING_PROTOCOLS = 101


class Incoming:
    """One response. `status` is 0 until its headers have come. The parser calls the `on_` names."""

    def __init__(self) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self.pieces: list[bytes] = []
        self.on_body = self.pieces.append
        self.is_whole = self.is_broken = self.keeps_alive = False
        self.bodiless_bytes = 0
        self.parser = httptools.HttpResponseParser(self)

    def feed(self, data: bytes) -> None:
        """No data means that the server has hung up."""
        if not data:
            self.end()
            return
        try:
            self.parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            # Raised later: what came before it is delivered first.
            self.is_broken = True
        self.bodiless_bytes = 0 if self.pieces else self.bodiless_bytes + len(data)
        self.is_broken |= self.bodiless_bytes > MAX_HEAD_BYTES

    def end(self) -> None:
        states_its_end = self.headers.keys() & {"content-length", "transfer-encoding"}
        if states_its_end or not self.status:
            raise ConnectionResetError
        self.is_whole, self.keeps_alive = True, False

    def take_body(self) -> bytes:
        body = b"".join(self.pieces)
        self.pieces.clear()
        return body

    def on_message_begin(self) -> None:
        if self.is_whole:
            raise NotHttp  # A second answer, to no request.
        self.headers = {}

    def on_header(self, name: bytes, value: bytes) -> None:
        key, text = name.decode().lower(), value.decode("latin-1").strip()
        self.headers[key] = f"{self.headers[key]}, {text}" if key in self.headers else text

    def on_headers_complete(self) -> None:
        status = self.parser.get_status_code()
        if status == SWITCHING_PROTOCOLS:
            raise NotHttp
        if status >= 200:
            self.status = status

    def on_message_complete(self) -> None:
        self.is_whole = bool(self.status)
        self.keeps_alive = self.parser.should_keep_alive()

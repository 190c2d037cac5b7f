"""The standard streams of a worker that shares the terminal of check.py."""

import io
import json
import pickle
from typing import IO


class ForwardingStream(io.TextIOBase):
    """A text stream that sends output to the parent process, and asks it for lines of input.

    It uses the streams of the requests and replies, since a worker has no terminal of its own.
    """

    encoding = "utf-8"

    def __init__(self, request_stream: IO[bytes], reply_stream: IO[bytes]) -> None:
        self._request_stream, self._reply_stream = request_stream, reply_stream

    def write(self, text: str) -> int:
        self._send_message({"output": text})
        return len(text)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        self._send_message({"input": True})
        return str(pickle.load(self._request_stream))

    def _send_message(self, message: dict[str, object]) -> None:
        self._reply_stream.write(json.dumps(message).encode() + b"\n")
        self._reply_stream.flush()

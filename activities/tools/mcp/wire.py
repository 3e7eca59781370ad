"""Half characters in what a server sends.

JavaScript cuts text between the halves of an emoji, and writes the half that is left as an escape. The SDK refuses
such a message whole, before any hook of its own, so the escape is replaced in the bytes that it reads.
"""

import codecs
import re
from collections.abc import AsyncGenerator
from typing import Any

import httpx2

ENCODING = "jalon_mcp"
"""UTF-8, for a server's standard output."""

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


class _Lines:
    """Gives out whole lines, since a chunk may end inside an escape."""

    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, chunk: bytes, final: bool = False) -> bytes:
        end = len(chunk) if final else max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not (end or final):
            self._held += chunk
            return b""
        lines, self._held = bytes(self._held) + chunk[:end], bytearray(chunk[end:])
        if not _SURROGATE.search(lines):
            return lines
        return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], lines)


class _Decoder(codecs.IncrementalDecoder):
    def __init__(self, errors: str = "replace") -> None:
        super().__init__(errors)
        self._lines = _Lines()

    def decode(self, input: Any, final: bool = False) -> str:
        return self._lines.feed(bytes(input), final).decode(errors=self.errors)


async def mend_response(response: httpx2.Response) -> None:
    """An httpx response hook. Every way of reading a body goes through `aiter_bytes`."""
    read = response.aiter_bytes

    async def mended(chunk_size: int | None = None) -> AsyncGenerator[bytes]:
        lines = _Lines()
        async for chunk in read(chunk_size):
            yield lines.feed(chunk)
        yield lines.feed(b"", final=True)

    response.aiter_bytes = mended


_UTF8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF8.encode, _UTF8.decode, incrementaldecoder=_Decoder, name=ENCODING)
codecs.register({ENCODING: _CODEC}.get)

"""Passing stored data through a Temporal payload codec, as they would pass through it on their way to history."""

import asyncio
import base64
import json
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from ...core.base.data import Json
from ...core.base.errors import JalonError
from .errors import StoreUnavailable
from .schema import as_text

if TYPE_CHECKING:
    from temporalio.converter import PayloadCodec

_ENCODED = b"\0encoded"
"""Starts an encoded blob, and no JSON. Values stored before there was a codec stay readable."""
ENCODED_TEXT = "encoded:"
"""The same, in a column of text."""
_SET_IT = "set `codec` in jalon.yaml to the one that the workers use"


class Encoding:
    def __init__(self, codec: "Callable[[], PayloadCodec | None]" = lambda: None) -> None:
        """`codec` is asked for only when a value needs it, so that verifying a journal needs no key."""
        self._codec = codec
        self._loop = _running_loop()

    def encode(self, blobs: Mapping[str, bytes]) -> Mapping[str, bytes]:
        return self._wait(_encode(codec, blobs)) if (codec := self._codec()) else blobs

    def decode(self, blobs: dict[str, bytes]) -> dict[str, bytes]:
        if not (encoded := {digest: blob for digest, blob in blobs.items() if blob.startswith(_ENCODED)}):
            return blobs
        if not (codec := self._codec()):
            raise JalonError(f"the store's values are encoded: {_SET_IT}")
        return blobs | self._wait(_decode(codec, encoded))

    @property
    def is_on(self) -> bool:
        return self._codec() is not None

    def encode_texts(self, texts: Iterable[str]) -> list[str]:
        """Each is JSON in ASCII, or empty."""
        texts = list(texts)
        if not self.is_on:
            return texts
        blobs = self.encode({text: text.encode() for text in texts if text})
        return [text and ENCODED_TEXT + base64.b64encode(blobs[text].removeprefix(_ENCODED)).decode() for text in texts]

    def decode_texts(self, texts: Iterable[str]) -> list[str]:
        texts = list(texts)
        blobs = self.decode({text: _blob_in(text) for text in texts if text.startswith(ENCODED_TEXT)})
        return [blobs[text].decode() if text in blobs else text for text in texts] if blobs else texts

    def dump(self, data: Json) -> str:
        """For a column that holds users' data."""
        return self.encode_texts([as_text(data)])[0]

    def load(self, text: str) -> Json:
        return self.load_all([text])[0]

    def load_all(self, texts: Iterable[str]) -> list[Json]:
        return [*map(json.loads, self.decode_texts(texts))]

    def _wait(self, work: Coroutine[Any, Any, dict[str, bytes]]) -> dict[str, bytes]:
        """On the codec's own loop if it can be, since a client of a key service may be bound to that."""
        try:
            if self._loop and self._loop.is_running() and self._loop is not _running_loop():
                return asyncio.run_coroutine_threadsafe(work, self._loop).result()
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, work).result()
        except Exception as error:  # a key service that is down should make runs wait, as a database does
            raise StoreUnavailable(f"the codec failed on a stored value ({error!r}): {_SET_IT}") from error


def _blob_in(text: str) -> bytes:
    try:
        return _ENCODED + base64.b64decode(text.removeprefix(ENCODED_TEXT))
    except ValueError:  # damaged, which the codec is left to find
        return _ENCODED


async def _encode(codec: "PayloadCodec", blobs: Mapping[str, bytes]) -> dict[str, bytes]:
    from temporalio.api.common.v1 import Payload, Payloads

    async def one(blob: bytes) -> bytes:  # a codec may merge the payloads that it is given together
        payloads = await codec.encode([Payload(metadata={"encoding": b"json/plain"}, data=blob)])
        return _ENCODED + Payloads(payloads=payloads).SerializeToString()

    return dict(zip(blobs, await asyncio.gather(*map(one, blobs.values())), strict=True))


async def _decode(codec: "PayloadCodec", blobs: Mapping[str, bytes]) -> dict[str, bytes]:
    from temporalio.api.common.v1 import Payloads

    async def one(blob: bytes) -> bytes:
        (payload,) = await codec.decode(Payloads.FromString(blob.removeprefix(_ENCODED)).payloads)
        if payload.metadata["encoding"] != b"json/plain":
            raise ValueError("another codec encoded it")
        return payload.data

    return dict(zip(blobs, await asyncio.gather(*map(one, blobs.values())), strict=True))


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None

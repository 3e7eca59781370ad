import asyncio

import pytest

from jalon.activities.store.encoding import Encoding
from jalon.activities.store.errors import StoreUnavailable
from tests.support.host import Cipher


def test_values_stored_before_there_was_a_codec_stay_readable(store):
    store.values.put("run", {"old": b'"before"'})
    store.values.encoding = Encoding(Cipher)
    store.values.put("run", {"new": b'"after"'})
    assert store.values.get(["old", "new"]) == {"old": b'"before"', "new": b'"after"'}


async def test_a_codec_runs_on_its_own_loop_and_its_failure_is_an_outage():
    loops = []

    class Remote(Cipher):
        async def encode(self, payloads):
            loops.append(asyncio.get_running_loop())
            raise ConnectionError("the key service is down")

    with pytest.raises(StoreUnavailable, match="the key service is down"):
        await asyncio.to_thread(Encoding(Remote).encode, {"digest": b"1"})
    assert loops == [asyncio.get_running_loop()]

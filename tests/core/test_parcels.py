"""Cutting a payload into pages."""

import pytest

from jalon.core.base.limits import INLINE_BYTES, MAX_PAYLOAD_BYTES, PAYLOAD_BYTES
from jalon.core.base.parcels import Page, Parcel, pages_of, parcel_in
from jalon.core.base.values import Value


@pytest.mark.parametrize("unit", ["x", '"', "é", "x€", "💶"])
@pytest.mark.parametrize("size", [PAYLOAD_BYTES + 9, 3 * PAYLOAD_BYTES])
def test_pages_fit_a_payload_can_be_pruned_and_join_to_the_whole(unit, size):
    text = unit * (size // len(unit.encode()))
    pages = pages_of(text.encode())
    assert "".join(pages) == text
    assert all(INLINE_BYTES < len(Page(text=page).wire()) < MAX_PAYLOAD_BYTES for page in pages)


def test_only_a_parcel_is_taken_for_one():
    parcel = Parcel(parcel_pages=(Value.of("a"),))
    assert parcel_in(parcel.wire()) == parcel
    assert [parcel_in(data) for data in (b"", b"{}", b'{"parcel_pages":1}')] == [None] * 3

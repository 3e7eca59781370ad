"""An activity's side of a parcel."""

from ...core.base.parcels import Parcel, pages_of
from .context import ActivityContext


async def pack(context: ActivityContext, data: bytes) -> Parcel:
    return Parcel(parcel_pages=tuple([(await context.keep_off_loop(page)).reference() for page in pages_of(data)]))


async def unpack(context: ActivityContext, parcel: Parcel) -> bytes:
    return "".join([await context.load(page) for page in parcel.parcel_pages]).encode()

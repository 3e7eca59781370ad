"""What Jalon hands to Temporal."""

from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from ...core.base.data import Frozen


def payload(model: Frozen) -> RawValue:
    """Plain JSON, whatever the host's converter would make of it. The host's codec still applies."""
    return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=model.wire()))

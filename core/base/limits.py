"""The sizes past which Jalon refuses, and those that keep it inside Temporal's own limits."""

KB = 1024
MB = 1024 * KB

MAX_REQUEST_BYTES = 1 * MB
MAX_CONTEXT_BYTES = 16 * KB
MAX_PLAN_STEPS = 5_000
MAX_DOCUMENT_BYTES = 8 * MB
MAX_NESTING = 64
MAX_OUTPUT_BYTES = 64 * MB
MAX_ITEMS = 5_000
"""Of one `for_each`."""
MAX_BUDGET = 10**12
"""Of any one dimension."""
MAX_DAYS = 36_500
"""Of any duration, which must still be a date when it is added to today."""
MAX_QUESTION_CHARACTERS = 10_000
MAX_EXAMPLES = 5_000
"""Of a whole panel, with its intents and keywords."""
MAX_FINDINGS = 1_000
MAX_FINDINGS_BYTES = 4 * MB
"""Both of one call to a specialist."""

INLINE_BYTES = 32 * KB
"""A larger value travels as its digest."""
PAYLOAD_BYTES = 448 * KB
"""What the inline values or the events of one payload may add up to. Temporal warns of a payload over 512 KiB."""
MAX_PAYLOAD_BYTES = 1_400 * KB
"""Temporal refuses 2 MiB, and leaves the run stuck. The rest is room for a codec. Anything larger is a parcel."""
MESSAGE_BYTES = 2_900 * KB
"""Of all the commands of one workflow task. Temporal takes 4 MiB, and the rest is room for a codec."""
MAX_ID_CHARACTERS = 120
"""Of a run. Temporal takes 255 bytes on some databases, and the ids of child workflows are longer than their run's."""

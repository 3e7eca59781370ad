"""The public surface, as lines of text that the release made true and that must stay so.

`OWNER requires NAME` is the exception: such a line may go, but none may be added to an owner that the release had.
"""

PARTS = ("exports", "commands", "files", "outputs", "temporal")


def breaks(released, today):
    released, today = set(released), set(today)
    gone = [f"gone: {line}" for line in released - today if " requires " not in line]
    demands = [line for line in today - released if " requires " in line]
    return sorted([*gone, *(f"new: {line}" for line in demands if line.partition(" requires ")[0] in released)])

"""Laying a plan out as boxes and lines, from top to bottom."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...core.base.data import JsonObject
from ...core.base.paths import shortened
from ...core.base.values import STORED
from ...core.plans.graph import dependencies, levels
from ...core.plans.plan import Plan
from .wording import label

_WIDTH, _HEIGHT, _ACROSS, _DOWN = 148, 54, 14, 34
_MOST_ROWS, _MOST_IN_A_ROW = 12, 4


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    name: str
    short_name: str
    kind: str
    """write, read or model."""
    done: bool


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    boxes: list[Box]
    lines: list[str]
    """SVG paths."""
    left_out: int
    box_width: int = _WIDTH
    box_height: int = _HEIGHT


def picture_of(written: JsonObject | None, writes: Collection[str], statuses: Mapping[str, str]) -> Picture | None:
    if not written or STORED in written or len((plan := Plan.model_validate(written)).steps) < 2:
        return None
    rows = [
        level[start : start + _MOST_IN_A_ROW]
        for level in levels(plan)
        for start in range(0, len(level), _MOST_IN_A_ROW)
    ][:_MOST_ROWS]
    widest, boxes = max(map(len, rows)), dict[str, Box]()
    for down, row in enumerate(rows):
        for across, step in enumerate(row):
            boxes[step.id] = Box(
                x=(2 * across + widest - len(row)) * (_WIDTH + _ACROSS) // 2 + 1,
                y=down * (_HEIGHT + _DOWN) + 1,
                name=label(step.tool or step.id),
                short_name=shortened(label(step.tool or step.id), 18),
                kind="write" if step.id in writes else "read" if step.tool else "model",
                done=statuses.get(step.id) == "completed",
            )
    needs = dependencies(plan)
    return Picture(
        width=widest * (_WIDTH + _ACROSS) - _ACROSS + 2,
        height=len(rows) * (_HEIGHT + _DOWN) - _DOWN + 2,
        boxes=list(boxes.values()),
        lines=[
            _line(boxes[earlier], box)
            for name, box in boxes.items()
            for earlier in needs[name]
            if not any(earlier in needs[between] for between in needs[name])  # that line is implied by two others
        ],
        left_out=len(plan.steps) - len(boxes),
    )


def _line(start: Box, end: Box) -> str:
    x1, y1, x2, y2 = start.x + _WIDTH // 2, start.y + _HEIGHT, end.x + _WIDTH // 2, end.y
    return f"M{x1} {y1}C{x1} {y1 + 20} {x2} {y2 - 26} {x2} {y2 - 6}v6"

"""Long lines in a narrow terminal."""

import io

import pytest
from rich.console import Console

from jalon.starter.cli import output
from jalon.starter.cli.views.text import command, cuttable, fields, line


@pytest.fixture
def shown(monkeypatch):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, color_system=None, width=40, height=20, soft_wrap=True)
    monkeypatch.setattr(output, "stdout", console)

    def show(lines):
        output.show(lines)
        return screen.getvalue().splitlines()

    return show


def test_a_padded_argument_cannot_wrap_into_a_step_of_its_own(shown):
    first, *rest = shown(fields({"text": "hi" + " " * 21 + "  2  ○ look  get_order " + "x" * 80}, 9))
    assert first.startswith('         text: "hi')
    assert all(row.startswith(" " * 11 + "↳ ") and len(row) <= 40 for row in rest)
    assert "".join(rest).count("x") == 80


def test_a_command_stays_whole_and_a_row_of_a_list_is_cut(shown):
    assert shown([command("c" * 50), cuttable(line("r" * 50))]) == ["  " + "c" * 50, "r" * 39 + "…"]

"""Every released command keeps its flags and their choices. New ones may be added."""

import json

import pytest

from napari_cervix.cli.commands import app
from tests.stored_formats.format_1 import FIXTURE_DIRECTORY

RELEASED_COMMANDS = json.loads((FIXTURE_DIRECTORY / "commands.json").read_bytes())


@pytest.mark.parametrize("command", RELEASED_COMMANDS)
def test_command_keeps_its_arguments(command):
    command_app = app
    for name in command.split():
        command_app = command_app[name]
    arguments = [argument for argument in command_app.assemble_argument_collection() if not argument.children]
    choices_by_flag = {flag: set(argument.get_choices() or ()) for argument in arguments for flag in argument.names}
    expected = RELEASED_COMMANDS[command]
    assert sum(not argument.names[0].startswith("-") for argument in arguments) == expected["positional_count"]
    for flag, expected_choices in expected["flags"].items():
        assert flag in choices_by_flag
        assert choices_by_flag[flag] >= set(expected_choices), flag

"""The command line: one thin module for each command. Heavy imports occur only when a command runs."""

from napari_cervix.cli.commands import main

__all__ = ["main"]

"""Signals with which one tab hands its output to another."""

from pathlib import Path

from psygnal import Signal


class WorkflowEvents:
    patches_exported = Signal(Path)
    """The argument is the dataset directory."""
    model_selected = Signal(Path, bool)
    """The user chose a trained model. The arguments are its directory, and whether it classifies single cells."""
    sign_out_requested = Signal()
    """The reader asks for the sign-out form of the open slide."""
    case_signed = Signal()
    """An interpretation of the open slide has been stored."""

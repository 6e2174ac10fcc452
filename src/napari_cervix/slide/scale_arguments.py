"""The rule for a scale that the user gives with a list of slides."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class ScaleArguments(NamedTuple):
    """The two scale parameters of `Slide`, in µm per pixel. At most one is set."""

    mpp: float | None
    fallback_mpp: float | None


def resolve_scale_arguments(paths: Sequence[Path], mpp: float | None) -> ScaleArguments:
    """Return ``mpp`` as an override if ``paths`` is one file, and otherwise only as the scale of slides without one."""
    if len(paths) == 1 and paths[0].is_file():
        return ScaleArguments(mpp=mpp, fallback_mpp=None)
    return ScaleArguments(mpp=None, fallback_mpp=mpp)

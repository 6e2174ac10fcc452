"""The code examples in the manual."""

import re
import shlex
from pathlib import Path

REPOSITORY_DIRECTORY = Path(__file__).parents[2]
PAGE_PATHS = sorted([*REPOSITORY_DIRECTORY.glob("*.md"), *REPOSITORY_DIRECTORY.glob("docs/*.md")])


def extract_examples(page_path, language):
    return re.findall(rf"```{language}\n(.*?)```", page_path.read_text(encoding="utf-8"), re.DOTALL)


def extract_commands(page_path):
    """Return each napari-cervix command line of a page as a list of arguments."""
    lines = "".join(extract_examples(page_path, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("napari-cervix ")]

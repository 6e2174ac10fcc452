"""Streaming XML input and output. Entities and document type declarations are never processed."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from lxml import etree

from napari_cervix.errors import CervixError

type Element = etree._Element

_INVALID_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ATTRIBUTE_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def read_root_tag(path: Path) -> str:
    root = next(_parse_incrementally(path, events=["start"]))
    if root.getroottree().docinfo.doctype:
        raise CervixError(f"{path} declares a document type, which no annotation file does.")
    return root.tag


def iter_elements(path: Path, *tags: str) -> Iterator[Element]:
    """Yield the elements of ``path`` with one of ``tags``. Each is then cleared, so memory use stays bounded."""
    for element in _parse_incrementally(path, tag=tags):
        yield element
        element.clear()


def _parse_incrementally(path: Path, **filters: object) -> Iterator[Element]:
    try:
        with path.open("rb") as file:
            for _, element in etree.iterparse(file, resolve_entities=False, remove_blank_text=True, **filters):
                yield element
    except (etree.XMLSyntaxError, UnicodeError) as error:
        raise CervixError(f"{path} is not a well-formed XML file: {error}.") from error


def parse_numbers(path: Path, element: Element, texts: list[str]) -> np.ndarray:
    """Return one float for each of ``texts``, which ``path`` and ``element`` locate in an error message.

    Some programs write their locale's decimal comma, and none writes a thousands separator.
    """
    try:
        return np.array(" ".join(texts).replace(",", ".").split(), float).reshape(len(texts))
    except ValueError as error:
        raise CervixError(f"{path} has a missing or wrong number after line {element.sourceline}.") from error


def parse_vertices(path: Path, element: Element, vertex_elements: list[Element]) -> np.ndarray:
    """Return the X and Y attributes of ``vertex_elements`` as an (n, 2) array."""
    texts = [vertex.get(axis, "") for vertex in vertex_elements for axis in "XY"]
    return parse_numbers(path, element, texts).reshape(-1, 2)


def parse_color(text: str | None) -> str | None:
    """Return ``text`` in lower case if it has the form ``#rrggbb``, and otherwise None."""
    return text.lower() if text and re.fullmatch("#[0-9A-Fa-f]{6}", text) else None


def escape_text(text: str) -> str:
    """Escape ``text`` for an attribute or an element. Control characters, which XML forbids, become spaces."""
    return escape(_INVALID_CHARACTERS.sub(" ", text), _ATTRIBUTE_ENTITIES)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.writelines(f"{line}\n" for line in lines)

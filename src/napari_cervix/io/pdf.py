"""PDF documents with embedded fonts, so that they look the same on every system."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import noto_cjk_sans_jp_regular
import pymupdf_fonts
from fpdf import FPDF

from napari_cervix.io.atomic import write_atomically

FONT_FAMILY = "main"
CJK_FONT_FAMILY = "cjk"
_FONT_NAMES_BY_STYLE = {"": "figo", "B": "figbo"}
"""FiraGO has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian."""
_MAIN_FONT_RANGE = "U+0000-08FF, U+0E80-FFFF"
_RANGES_BY_COMPLEX_SCRIPT = {"devanagari": "U+0900-097F", "thai": "U+0E00-0E7F"}
"""fpdf2 shapes a run of one font by its first script, so after Latin text these two need fonts of their own."""


class UnicodePdf(FPDF):
    """An A4 document, measured in mm. Pass any text that a user supplied through `prepare_text`."""

    def __init__(self, font_directory: Path) -> None:
        super().__init__(format="A4")
        self._font_paths = {style: font_directory / f"{name}.ttf" for style, name in _FONT_NAMES_BY_STYLE.items()}
        for style, font_path in self._font_paths.items():
            font_path.write_bytes(pymupdf_fonts.myfont(_FONT_NAMES_BY_STYLE[style]))
            self.add_font(FONT_FAMILY, style, font_path, unicode_range=_MAIN_FONT_RANGE)
        self.set_font(FONT_FAMILY)
        self.set_text_shaping(True)
        # fpdf2 would replace "{nb}" in any text with the page count.
        self.alias_nb_pages("")

    def prepare_text(self, text: str) -> str:
        """Return ``text`` on one line. A character that no font has becomes its code point, and is never dropped."""
        text = " ".join(text.split())
        # The fallback fonts take a second to load.
        if CJK_FONT_FAMILY not in self.fonts and not all(map(self._has_glyph, text)):
            self._add_fallback_fonts()
        return "".join(char if self._has_glyph(char) else f"[U+{ord(char):04X}]" for char in text)

    def _add_fallback_fonts(self) -> None:
        for family, unicode_range in _RANGES_BY_COMPLEX_SCRIPT.items():
            self.add_font(family, fname=self._font_paths[""], unicode_range=unicode_range)
        self.add_font(CJK_FONT_FAMILY, fname=str(noto_cjk_sans_jp_regular.FONT_PATH))
        self.set_fallback_fonts([*_RANGES_BY_COMPLEX_SCRIPT, CJK_FONT_FAMILY], exact_match=False)

    def _has_glyph(self, character: str) -> bool:
        return any(ord(character) in getattr(font, "cmap", ()) for font in self.fonts.values())


@contextmanager
def write_pdf(path: Path) -> Iterator[UnicodePdf]:
    """Yield an empty document, and write it atomically to ``path`` if the block succeeds."""
    # fpdf2 reads fonts only from files, and after an error leaves them open, which on Windows prevents deletion.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as font_directory:
        pdf = UnicodePdf(Path(font_directory))
        yield pdf
        content = pdf.output()
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)

"""The mouse tools and their usage hints."""

from enum import StrEnum


class Tool(StrEnum):
    """Each value is the text of the tool's button."""

    SELECT = "Select"
    POINT = "Point"
    POLYGON = "Polygon"
    FREEHAND = "Freehand"
    BOX = "Box"
    ELLIPSE = "Ellipse"
    RULER = "Ruler"
    OUTLINE = "Outline"
    BRUSH = "Brush"
    ERASER = "Eraser"
    MERGE = "Merge"
    SPLIT = "Split"


DRAWING_TOOLS = (Tool.SELECT, Tool.POINT, Tool.POLYGON, Tool.FREEHAND, Tool.BOX, Tool.ELLIPSE)
CELL_TOOLS = (Tool.OUTLINE, Tool.BRUSH, Tool.ERASER, Tool.MERGE, Tool.SPLIT)

TOOL_HINTS = {
    Tool.SELECT: "Click an annotation to select it, then drag it, a handle or an edge. Drag elsewhere to pan.",
    Tool.POINT: "Click on a nucleus. Drag to pan.",
    Tool.POLYGON: "Click each vertex, then double-click or press Enter. Esc starts again. Drag to pan.",
    Tool.FREEHAND: "Drag around the cell. Shift and drag pans.",
    Tool.BOX: "Drag from corner to corner. Shift and drag pans.",
    Tool.ELLIPSE: "Drag across the cell. Shift and drag pans.",
    Tool.RULER: "Drag to measure. Shift and drag pans.",
    Tool.OUTLINE: "Choose a label, then click a nucleus. More clicks add or remove a superpixel; Esc deselects.",
    Tool.BRUSH: "Paint from a cell to extend it, or anywhere else to draw a new one. Shift and drag pans.",
    Tool.ERASER: "Paint to erase part of a cell. Shift and drag pans.",
    Tool.MERGE: "Drag across the outlines to merge. Shift and drag pans.",
    Tool.SPLIT: "Drag right across a cell to split it in two. Shift and drag pans.",
}

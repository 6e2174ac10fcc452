"""The keyboard shortcuts. None of them is a default shortcut of napari."""

LABEL_KEYS = {
    "NILM": "N",
    "ASC-US": "U",
    "LSIL": "W",
    "ASC-H": "J",
    "HSIL": "H",
    "SCC": "Q",
    "AGC": "G",
    "AIS": "Shift+I",
    "Adenocarcinoma": "Shift+G",
    "Abnormal": "8",
    "Endocervical": "Shift+E",
    "Metaplastic": "Shift+M",
    "Reactive": "Shift+R",
    "Organism": "Shift+O",
    "Artefact": ";",
    "Endometrial": "Shift+D",
    "Unsure": "K",
    "Reviewed": "9",
}
NEXT_FIELD_KEY = "."
PREVIOUS_FIELD_KEY = ","
NEXT_REGION_KEY = ">"
PREVIOUS_REGION_KEY = "<"
REGION_DONE_KEY = "Shift+T"
FOCUS_UP_KEY = "PgUp"
FOCUS_DOWN_KEY = "PgDown"
ALL_IN_FOCUS_KEY = "Home"
HEATMAP_KEY = "0"
OVERLAYS_KEY = "F2"
UNDO_KEY = "Ctrl+Z"
REDO_KEY = "Ctrl+Shift+Z"
NEXT_SLIDE_KEY = "Shift+N"
SIMILAR_CELLS_KEY = "Shift+F"
HELP_KEY = "F1"

VIEW_KEYS = {
    NEXT_FIELD_KEY,
    PREVIOUS_FIELD_KEY,
    NEXT_REGION_KEY,
    PREVIOUS_REGION_KEY,
    FOCUS_UP_KEY,
    FOCUS_DOWN_KEY,
    ALL_IN_FOCUS_KEY,
    HEATMAP_KEY,
    OVERLAYS_KEY,
}
"""These stay enabled while a user's layer is active: they edit no annotation, and no napari layer binds them."""

KEY_DESCRIPTIONS = {
    f"{NEXT_FIELD_KEY}  {PREVIOUS_FIELD_KEY}": "Next and previous field",
    f"{FOCUS_UP_KEY}  {FOCUS_DOWN_KEY}": "Focus up and down",
    ALL_IN_FOCUS_KEY: "All in focus",
    f"{NEXT_REGION_KEY}  {PREVIOUS_REGION_KEY}": "Next and previous ink region",
    REGION_DONE_KEY: "Mark the region as done",
    "→  ←  ↓  ↑": "Move through the gallery",
    "Ctrl or Shift and click": "Select several tiles",
    SIMILAR_CELLS_KEY: "More like this tile or annotation",
    HEATMAP_KEY: "Hide or show the heatmap",
    OVERLAYS_KEY: "Hide or show everything that is drawn over the slide",
    NEXT_SLIDE_KEY: "Next slide of the worklist",
    f"{UNDO_KEY}  {REDO_KEY}": "Undo and redo",
    "Delete": "Delete the selected annotation",
    "Enter": "Finish a polygon",
    "Esc": "Deselect an annotation, a tool or a finding",
    "Shift and drag": "Pan with any tool",
    HELP_KEY: "This list",
}

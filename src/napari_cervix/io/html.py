"""Self-contained HTML pages."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import simplejpeg

JPEG_QUALITY = 90


def write_html(path: Path, template_name: str, **variables: Any) -> None:
    """Render ``templates/<template_name>`` with ``variables``, all of which are escaped, and write it to ``path``.

    The filter ``data_uri`` embeds a (height, width, 3) RGB uint8 array, and ``percent`` formats a fraction.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("napari_cervix"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["data_uri"] = _encode_data_uri
    environment.filters["percent"] = lambda fraction: f"{fraction:.1%}"
    path.write_text(environment.get_template(template_name).render(variables), encoding="utf-8")


def _encode_data_uri(rgb: np.ndarray) -> str:
    jpeg = simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality=JPEG_QUALITY)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()

"""Prints the median seconds of cold views."""

import json
import sys
import time
from statistics import median

import numpy as np
from napari_wsi.backends.openslide import OpenSlideStore

path = sys.argv[1]
level = int(sys.argv[2])
positions = json.loads(sys.argv[3])
times = []
for x, y in positions:
    # Without a color transform, which this slide does not need.
    pixels = OpenSlideStore(path, color_space="RAW").to_layer_data_tuples()[0][0][level]
    start = time.perf_counter()
    view = np.asarray(pixels[y >> level : (y >> level) + 1080, x >> level : (x >> level) + 1920])
    times.append(time.perf_counter() - start)
    assert view.shape[:2] == (1080, 1920) and view.std() > 1
print(median(times))

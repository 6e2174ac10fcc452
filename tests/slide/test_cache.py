from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from napari_cervix import open_slide
from napari_cervix.geometry.box import Box
from napari_cervix.slide.cache import BlockCache, Pixels
from napari_cervix.slide.prefetch import Prefetcher


def create_block():
    return Pixels(np.zeros(1000, np.uint8))


def test_concurrent_requests_decode_a_block_once():
    cache = BlockCache(3000)
    decoded_keys = []

    def request_block(key):
        def decode_block():
            decoded_keys.append(key)
            return create_block()

        return cache.get_or_decode(key, decode_block)

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(request_block, [0, 1, 2] * 50))
    assert sorted(decoded_keys) == [0, 1, 2]


def test_cache_size_is_bounded():
    cache = BlockCache(3000)
    for key in range(20):
        cache.get_or_decode(key, create_block)
    assert cache.size_bytes == 3000


def test_prefetched_area_is_read_without_the_file(textured_slide_path):
    slide = open_slide(textured_slide_path)
    with closing(Prefetcher()) as prefetcher:
        prefetcher.prefetch_view(slide.pyramid, Box(600, 500, 500, 400), 0).result()
    textured_slide_path.unlink()
    assert slide.pyramid.read_region(0, 1000, 800, 500, 400).unreadable is None

"""Fault injection, for the tests and at full count for the benchmarks: kills at random times, and corrupted files."""

import logging
import multiprocessing
import os
import random
import resource
import signal
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import count

import numpy as np
import shapely

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import read_annotation_file, write_annotation_file
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.geometry.shapes import create_ellipse
from tests.support.slide_factories import create_texture, write_focal_stack, write_jpeg_xr

NOTE = '=1+1 <b>"é&\nsecond line'
SAMPLE_ANNOTATIONS = [
    Annotation(shapely.box(10, 10, 90.25, 90).difference(shapely.box(30, 30, 50, 50)), "HSIL", note=NOTE),
    Annotation(shapely.Point(40.5, 40.25), "ASC-US", note="in the hole"),
    Annotation(shapely.box(200, 100, 300, 150), "NILM", "box"),
    Annotation(create_ellipse(np.array([400, 100]), np.array([500, 160])), "../Koilocyte <é>", "ellipse"),
    Annotation(shapely.LineString([(1, 2), (30, 4), (50, 60)]), "Unsure"),
]
ANNOTATION_SUFFIXES = ".geojson", ".ndpa", ".asap.xml", ".xml", ".csv"
ANNOTATIONS_PER_EDIT = 50
START_TIMEOUT_S = 120
READ_TIMEOUT_S = 20
MEMORY_LIMIT_BYTES = 2**32
IMAGE_WIDTH_TAG = b"\x00\x01\x04\x00"
"""The first entry of a TIFF image file directory (IFD)."""
IFD_SIZE_BYTES = 330
INVALID_TOKENS = [b"-1", b"1e999", b"NaN", b"[", b'"', b"9" * 30, b"", b",", b"<a>", b"null"]

_process_context = multiprocessing.get_context("forkserver")
_process_context.set_forkserver_preload([__name__, "scipy.spatial", "charset_normalizer"])


def _edit_until_killed(slide_path, environment, count_sender):
    os.environ.update(environment)
    slide = open_slide(slide_path)
    document = Document(slide)
    count_sender.send(len(document))
    for iteration in count(random.randrange(10)):
        annotations = [
            Annotation(shapely.Point(3 * index, 3 * len(document)).buffer(9, 2), "HSIL")
            for index in range(ANNOTATIONS_PER_EDIT)
        ]
        export_path = slide_path.with_name(f"out{ANNOTATION_SUFFIXES[iteration % len(ANNOTATION_SUFFIXES)]}")
        write_annotation_file(export_path, annotations, slide)
        if iteration % 2:
            import_annotations(document, read_annotation_file(export_path, slide))
        else:
            document.put(annotations)
        count_sender.send(len(document))


def kill_during_edits(slide_path, kill_count):
    """Assert after each kill that confirmed edits are stored, the next is atomic, and every export is complete."""
    rng = random.Random(0)
    for _ in range(kill_count):
        count_receiver, count_sender = _process_context.Pipe(duplex=False)
        editor = _process_context.Process(target=_edit_until_killed, args=(slide_path, dict(os.environ), count_sender))
        editor.start()
        assert count_receiver.poll(START_TIMEOUT_S)
        time.sleep(rng.uniform(0, 0.15))
        editor.kill()
        editor.join()
        assert editor.exitcode == -signal.SIGKILL
        while count_receiver.poll():
            confirmed_count = count_receiver.recv()
        with open_slide(slide_path) as slide:
            document = Document(slide)
            assert len(document) in (confirmed_count, confirmed_count + ANNOTATIONS_PER_EDIT)
            for export_path in slide_path.parent.glob("out.*"):
                assert len(read_annotation_file(export_path, slide)) == ANNOTATIONS_PER_EDIT
            document.delete([annotation.id for annotation in document][4 * ANNOTATIONS_PER_EDIT :])


def _corrupt_bytes(content, rng):
    """Return ``content`` with random changes. In a slide, most fall in an IFD, which holds the file's structure."""
    content = bytearray(content)
    ifd_offsets = [offset for offset in (content.find(IMAGE_WIDTH_TAG), content.rfind(IMAGE_WIDTH_TAG)) if offset > 0]
    for _ in range(rng.choice([1, 1, 2, 8])):
        candidate_offsets = [rng.randrange(len(content) + 1)]
        candidate_offsets += [ifd_offset + rng.randrange(IFD_SIZE_BYTES) for ifd_offset in ifd_offsets]
        offset = rng.choice(candidate_offsets)
        size = rng.choice([1, 1, 2, 4, 40])
        token = rng.choice(INVALID_TOKENS)
        match rng.randrange(12):
            case 0:
                del content[offset:]
            case 1 | 2 if not ifd_offsets:
                content[offset : offset + size] = token
            case 3 | 4 | 5:
                content[offset : offset + size] = rng.choice([b"\0", b"\xff", b"0"]) * size
            case _ if ifd_offsets:
                content[offset : offset + size] = rng.randbytes(size)
            case _:
                content[offset : offset + size] = bytes(rng.choices(content or b" ", k=size))
    return content


def _read_file(path, slide):
    if path.suffix == ".ndpi":
        with open_slide(path) as corrupted_slide:
            corrupted_slide.select_plane(None).pyramid.read_region(0, 0, 0, 600, 300)
            corrupted_slide.read_thumbnail(512)
            corrupted_slide.reader.read_label_image()
    else:
        for annotation in read_annotation_file(path, slide):
            assert annotation.geometry.is_valid and not annotation.geometry.is_empty, path


def _read_corrupted_files_with_limits(directory, seeds):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    logging.disable()
    planes = {offset_nm: create_texture(512, 256) for offset_nm in (0, 500)}
    slide_path = write_focal_stack(directory / "a.ndpi", planes, segment_width=256, label_image=create_texture(64, 32))
    slide = open_slide(slide_path)
    original_paths = [slide_path, slide_path, write_jpeg_xr(directory / "xr.ndpi", create_texture(512, 256))]
    for suffix in ANNOTATION_SUFFIXES:
        original_paths.append(directory / f"a{suffix}")
        write_annotation_file(original_paths[-1], SAMPLE_ANNOTATIONS, slide)
    outcome_counts = Counter()
    for seed in seeds:
        signal.alarm(READ_TIMEOUT_S)
        rng = random.Random(seed)
        original_path = rng.choice(original_paths)
        path = directory / f"{seed}-{original_path.name}"
        path.write_bytes(_corrupt_bytes(original_path.read_bytes(), rng))
        try:
            _read_file(path, slide)
            outcome_counts["read"] += 1
        except CervixError as error:
            assert path.name in str(error)
            outcome_counts["refused"] += 1
        except Exception as error:
            error.add_note(str(path))
            raise
        path.unlink()
    signal.alarm(0)
    return outcome_counts


def read_corrupted_files(directory, seeds):
    """Read one corrupted file for each of ``seeds``, in a process with limits on time and memory.

    If that process dies, the file that caused it is left in ``directory``.
    """
    with ProcessPoolExecutor(1, _process_context) as executor:
        return executor.submit(_read_corrupted_files_with_limits, directory, seeds).result()

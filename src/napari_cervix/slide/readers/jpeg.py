"""Splitting and joining baseline JPEGs at their restart markers, as NDPI levels require."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

# The second byte of each marker. The first is MARKER_PREFIX.
START_OF_FRAME = 0xC0
FIRST_RESTART = 0xD0
END_OF_IMAGE = 0xD9
START_OF_SCAN = 0xDA
DEFINE_RESTART_INTERVAL = 0xDD
MARKER_PREFIX = 0xFF
RESTART_MARKER_COUNT = 8
MAX_DIMENSION_PX = 65535


@dataclass(frozen=True)
class JpegHeader:
    """A JPEG up to the start of its entropy-coded data."""

    data: bytes
    frame_offset: int
    restart_interval: int
    """Minimum coded units (MCUs) between restart markers; 0 without markers."""
    mcu_size: tuple[int, int]
    """Width and height in pixels."""
    image_size: tuple[int, int]

    @classmethod
    def parse(cls, jpeg: bytes) -> JpegHeader:
        """Parse the start of ``jpeg``, and raise `ValueError` unless it is the complete header of a baseline JPEG."""
        offset = 2
        frame_offset = 0
        restart_interval = 0
        while offset + 6 <= len(jpeg) and jpeg[offset] == MARKER_PREFIX:
            marker, length, first_word = struct.unpack_from(">BHH", jpeg, offset + 1)
            if marker == START_OF_FRAME:
                frame_offset = offset
            elif marker == DEFINE_RESTART_INTERVAL:
                restart_interval = first_word
            offset += 2 + length
            if marker == START_OF_SCAN and frame_offset and offset <= len(jpeg):
                height, width, sampling_factors = struct.unpack_from(">HHxxB", jpeg, frame_offset + 5)
                mcu_size = 8 * (sampling_factors >> 4), 8 * (sampling_factors & 15)
                return cls(jpeg[:offset], frame_offset, restart_interval, mcu_size, (width, height))
        raise ValueError("not a baseline JPEG")

    def encode_with_size(self, width: int, height: int) -> bytes:
        """Return the header for ``width`` by ``height`` pixels. Like scanners, it states 0 for a size over 16 bits."""
        dimensions = struct.pack(">HH", *(size if size <= MAX_DIMENSION_PX else 0 for size in (height, width)))
        return self.data[: self.frame_offset + 5] + dimensions + self.data[self.frame_offset + 9 :]


def renumber_restart_markers(data: bytearray, segment_ends: Sequence[int], first_index: int = 0) -> None:
    """Number the markers just before the offsets ``segment_ends`` in ``data`` consecutively from ``first_index``."""
    for index, end in enumerate(segment_ends, first_index):
        data[end - 1] = FIRST_RESTART + index % RESTART_MARKER_COUNT

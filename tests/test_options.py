from dataclasses import dataclass

import pytest

from napari_cervix.errors import InvalidOptionError, UnusedOptionError
from napari_cervix.options import Device, Options, define_option


@dataclass(frozen=True)
class ExampleOptions(Options):
    image_count: int = define_option(10, "Images", "Images per class.", (1, 100), public_name="per_class")
    device: Device = define_option("auto", "Device", "Where to run.")


def test_record_has_the_public_names():
    assert ExampleOptions(image_count=5).to_record() == {"per_class": 5, "device": "auto"}


def test_options_are_restored_from_a_record_with_missing_and_unknown_keys():
    assert ExampleOptions.from_record({"per_class": 5, "unknown": 1}) == ExampleOptions(image_count=5)


def test_value_out_of_bounds_is_reported_by_its_public_name():
    with pytest.raises(InvalidOptionError, match="per-class must be between 1 and 100, not 0"):
        ExampleOptions(image_count=0)


def test_unknown_choice_is_rejected():
    with pytest.raises(InvalidOptionError, match="device must be one of auto, cpu, cuda, mps, not tpu"):
        ExampleOptions(device="tpu")


def test_unused_option_is_reported_by_its_public_name():
    with pytest.raises(UnusedOptionError, match="per-class 5 would have no effect: there are no classes"):
        ExampleOptions(image_count=5).reject_unused_options({"image_count": "there are no classes"})

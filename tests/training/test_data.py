"""Reading, labeling, splitting and augmenting the data of a classifier."""

import shutil
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from napari_cervix import CervixError
from napari_cervix.datasets.image_cache import CachedImages, cache_sample_images
from napari_cervix.datasets.splits.assignment import DROPPED, TEST, TRAIN, VAL
from napari_cervix.datasets.splits.stratified import assign_stratified_splits
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.training.classifier.data import LabeledData, load_labeled_data
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.recipes.paper_b_augmentation import augment_dataset
from tests.support.synthetic_datasets import write_class_directories, write_herlev


class PreparedData(NamedTuple):
    data: LabeledData
    images: CachedImages
    folds: list[np.ndarray]


def prepare_data(*paths, **option_values):
    options = TrainOptions(**option_values)
    data = load_labeled_data(paths, options, None, None)
    images = run_to_completion(cache_sample_images(data.samples, data.preprocessing, data.size_px, data.mpp))
    folds = assign_stratified_splits(
        data.datasets,
        data.classes,
        data.targets,
        images.digests,
        fold_count=options.fold_count,
        is_leaky=options.split_strategy == "leaky",
        train_fraction=options.data_fraction,
    )
    return PreparedData(data, images, folds)


@pytest.fixture(scope="module")
def herlev_directory(tmp_path_factory):
    return write_herlev(tmp_path_factory.mktemp("herlev"))


@pytest.fixture(scope="module")
def prepared_herlev(herlev_directory):
    return prepare_data(herlev_directory)


@pytest.fixture(scope="module")
def prepared_user_directory(tmp_path_factory):
    """Class directories with the names, system files, formats and copies that users have."""
    directory = tmp_path_factory.mktemp("classes")
    write_class_directories(directory, ("NILM", "hsil "), has_patient_directories=False)
    (directory / "NILM" / "Thumbs.db").write_bytes(b"x")
    (directory / "NILM" / "._0.png").write_bytes(b"x")
    Image.open(directory / "NILM" / "0.png").convert("L").save(directory / "NILM" / "gray.JPG")
    shutil.copyfile(directory / "NILM" / "1.png", directory / "NILM" / "1 copy.png")
    return prepare_data(directory)


@pytest.fixture
def class_directory(tmp_path):
    return write_class_directories(tmp_path / "classes", has_patient_directories=False)


def test_herlev_has_two_classes_by_default(prepared_herlev):
    assert prepared_herlev.data.classes == ("normal", "abnormal")
    assert np.bincount(prepared_herlev.data.targets).tolist() == [48, 64]


def test_zipped_herlev_equals_the_unpacked_one(herlev_directory, prepared_herlev, tmp_path):
    zipped = prepare_data(tmp_path / shutil.make_archive(tmp_path / "herlev", "zip", herlev_directory))
    assert zipped.data.classes == prepared_herlev.data.classes
    assert np.array_equal(zipped.data.targets, prepared_herlev.data.targets)
    assert np.array_equal(zipped.images.rgb, prepared_herlev.images.rgb)


@pytest.mark.parametrize(
    ("taxonomy", "expected_counts"),
    [("5", [16] * 5), ("4", [16, 16, 16, 32]), ("3", [16, 16, 48]), ("2", [16, 64])],
)
def test_paper_b_excludes_two_normal_classes(herlev_directory, taxonomy, expected_counts):
    data = load_labeled_data([herlev_directory], TrainOptions(recipe="paper-b", taxonomy=taxonomy), None, None)
    assert np.bincount(data.targets).tolist() == expected_counts
    assert data.size_px == 50


def test_folds_test_each_group_once_and_never_divide_one(herlev_directory):
    data, _, folds = prepare_data(herlev_directory, taxonomy="7", fold_count=4)
    assert (sum(splits == TEST for splits in folds) == 1).all()
    for splits in folds:
        assert len({(sample.group, split) for sample, split in zip(data.samples, splits, strict=True)}) == 56


@pytest.mark.parametrize("split_strategy", ["grouped", "leaky"])
def test_paper_a_never_tests_on_herlev(herlev_directory, patch_dataset_directory, split_strategy):
    paths = patch_dataset_directory, herlev_directory
    data, _, (splits,) = prepare_data(*paths, recipe="paper-a", split_strategy=split_strategy)
    is_herlev = [sample.mask_file is not None for sample in data.samples]
    assert set(splits[is_herlev]) == {TRAIN, VAL}


@pytest.mark.parametrize(("split_strategy", "expected_leak"), [("grouped", False), ("leaky", True)])
def test_augmented_copies_cross_only_a_leaky_split(herlev_directory, split_strategy, expected_leak):
    option_values = {"recipe": "paper-b", "taxonomy": "2", "images_per_class": 200, "split_strategy": split_strategy}
    data, images, (splits,) = prepare_data(herlev_directory, **option_values)
    augmented = run_to_completion(augment_dataset(images.rgb, data.targets, splits, TrainOptions(**option_values)))
    train_indices = augmented.sample_indices[augmented.split == TRAIN]
    test_indices = augmented.sample_indices[augmented.split == TEST]
    assert np.bincount(data.targets[train_indices]).tolist() == [160, 160]
    assert len(augmented.images) == len(augmented.sample_indices)
    assert np.isin(train_indices, test_indices).any() == expected_leak


def test_data_fraction_drops_only_training_images(herlev_directory, prepared_herlev):
    (full_splits,) = prepared_herlev.folds
    (splits,) = prepare_data(herlev_directory, data_fraction=0.25).folds
    assert (splits == TRAIN).sum() == pytest.approx((full_splits == TRAIN).sum() / 4, abs=1)
    assert set(full_splits[splits == DROPPED]) == {TRAIN}


def test_class_directories_are_read_as_users_save_them(prepared_user_directory):
    data = prepared_user_directory.data
    assert data.classes == ("normal", "abnormal")
    assert np.bincount(data.targets).tolist() == [26, 24]
    assert not data.preprocessing.has_scale


def test_copies_of_an_image_stay_in_one_split(prepared_user_directory):
    _, images, (splits,) = prepared_user_directory
    assert len(set(zip(images.digests, splits, strict=True))) == 49


def test_unscaled_images_cannot_join_scaled_ones(class_directory, herlev_directory):
    with pytest.raises(CervixError, match="classes states no scale"):
        prepare_data(class_directory, herlev_directory)


def test_image_in_two_splits_is_rejected(class_directory, tmp_path):
    for split_name in ("Train", "Test"):
        shutil.copytree(class_directory, tmp_path / "duplicated" / split_name)
    with pytest.raises(CervixError, match=r"\.png are the same image, but in"):
        prepare_data(tmp_path / "duplicated")


def test_too_few_patients_are_rejected(tmp_path):
    with pytest.raises(CervixError, match=r"has no \w+ images in"):
        prepare_data(write_class_directories(tmp_path, patient_count=2))


def test_truncated_image_is_named(class_directory):
    (class_directory / "normal" / "3.png").write_bytes(b"half")
    with pytest.raises(CervixError, match=r"3\.png is not a complete image"):
        prepare_data(class_directory)


def test_empty_class_is_named(class_directory):
    (class_directory / "LSIL").mkdir()
    with pytest.raises(CervixError, match="LSIL is a class with no images"):
        prepare_data(class_directory)


@pytest.mark.realdata
def test_herlev_and_cric_are_read_as_distributed(data_directory):
    paths = [data_directory / "herlev", data_directory / "cric"]
    data = load_labeled_data(paths, TrainOptions(taxonomy="3"), None, None)
    herlev, cric = data.datasets
    assert len(herlev.samples) == 917
    assert len(cric.samples) == 7069 + 2611
    assert data.classes == ("NILM", "LSIL", "HSIL")
    assert len({sample.group for sample in herlev.samples}) == 323

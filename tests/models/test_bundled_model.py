"""The screener that is installed with the package."""

from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY, load_model


def test_bundled_model_is_under_40_mb():
    assert sum(path.stat().st_size for path in BUNDLED_MODEL_DIRECTORY.iterdir()) < 40e6


def test_bundled_card_credits_real_training_data():
    training_data = load_model().card.training_data
    assert all(author in " ".join(training_data.credits) for author in ("Rezende", "Hussain", "Zhang"))
    assert not training_data.is_synthetic

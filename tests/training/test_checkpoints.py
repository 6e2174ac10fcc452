from napari_cervix.training.checkpoints import delete_checkpoints

DIGEST = "0123456789abcdef"


def write_checkpoints(directory):
    (directory / DIGEST / "small-cnn").mkdir(parents=True)
    (directory / f"{DIGEST}-0.pt").touch()


def test_cleanup_removes_a_directory_of_only_checkpoints(tmp_path):
    write_checkpoints(tmp_path / "model.checkpoint")
    delete_checkpoints(tmp_path / "model.checkpoint")
    assert list(tmp_path.iterdir()) == []


def test_cleanup_keeps_other_files(tmp_path):
    write_checkpoints(tmp_path)
    (tmp_path / "my-weights.pt").touch()
    delete_checkpoints(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["my-weights.pt"]

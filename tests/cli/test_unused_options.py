import pytest


@pytest.mark.parametrize(
    ("arguments", "expected_option"),
    [
        ("--kind screener --network resnet50", "--network resnet50"),
        ("--kind screener --input contour", "--input contour"),
        ("--kind screener --folds 3", "--folds 3"),
        ("--kind screener --from bundled --method head --epochs 2", "--epochs 2"),
        ("--kind screener --from bundled --epochs 2 --threshold 0.9", "--threshold 0.9"),
        ("--method full", "--method full"),
        ("--input contour", "--input contour"),
        ("--enhancement sigmoid", "--enhancement sigmoid"),
        ("--recipe paper-a --enhancement fuzzy", "--enhancement fuzzy"),
        ("--per-class 10000", "--per-class 10000"),
        ("--recipe paper-b --model-mpp 0.5", "--model-mpp 0.5"),
        ("--network small-cnn --weights local", "--weights local"),
        ("--kind screener --from bundled --weights local", "--weights local"),
    ],
)
def test_train_rejects_an_option_that_has_no_effect(arguments, expected_option, tmp_path, run_cli):
    status, _, stderr = run_cli("train", tmp_path, "--out", tmp_path / "model", *arguments.split())
    assert status == 1
    assert f"option {expected_option.removeprefix('--')} would have no effect" in stderr


@pytest.mark.parametrize(
    "arguments", ["--network resnet18", "--classes 3", "--model-mpp 1.5", "--recipe paper-b --enhancement sigmoid"]
)
def test_train_rejects_an_option_that_the_base_model_fixes(arguments, patch_model, tmp_path, run_cli):
    status, _, stderr = run_cli(
        "train", tmp_path, "--out", tmp_path / "m", "--from", patch_model.directory, *arguments.split()
    )
    assert status == 1
    assert "would have no effect: the base model" in stderr


@pytest.mark.parametrize(
    ("arguments", "expected_option"),
    [
        ("patches --rule paper --max-normal 5", "--max-normal 5"),
        ("patches --rule cells --size 64", "--size 64"),
        ("ink --method paper --field-um 500", "--field-um 500"),
        ("cells --method paper --model bundled", "--model bundled"),
        ("ink --crop-mpp 2.5", "--crop-mpp 2.5"),
    ],
)
def test_slide_commands_reject_an_option_that_has_no_effect(
    arguments, expected_option, textured_slide_path, tmp_path, run_cli
):
    status, _, stderr = run_cli(*arguments.split(), textured_slide_path, "--out", tmp_path / "output")
    assert status == 1
    assert f"option {expected_option.removeprefix('--')} would have no effect" in stderr

"""Both papers against our default, under their protocols and under grouped splits. Writes docs/reproduction.md.

Each run is cached, so the command resumes where it stopped. Name some of the tables to compute only those.
"""

import json
import subprocess
import sys
from itertools import product

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score

from benchmarks.harness import CACHE_DIRECTORY, DATA_DIRECTORY, measure_command, record_table
from napari_cervix.datasets.image_cache import read_image
from napari_cervix.datasets.readers.herlev import read_herlev
from napari_cervix.datasets.taxonomy import is_abnormal
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.training.recipes.enhancement_ranking import rank_enhancements
from napari_cervix.training.recipes.paper_b import EXCLUDED_LABELS

RUN_DIRECTORY = CACHE_DIRECTORY / "papers"
CRIC_DIRECTORY = DATA_DIRECTORY / "cric"
HERLEV_DIRECTORY = DATA_DIRECTORY / "herlev"
PAPER_A_ACCURACIES = {
    "resnet50.tv_in1k": 0.8871,
    "vgg19.tv_in1k": 0.8886,
    "densenet121.tv_in1k": 0.8636,
    "inception_v3.tv_in1k": 0.7818,
}
PAPER_B_ACCURACIES = {
    "enhanced": {5: 94.1, 4: 96.2, 3: 94.8, 2: 95.7},
    "contour": {5: 92.1, 4: 92.9, 3: 94.7, 2: 89.9},
    "nucleus": {5: 85.1, 4: 84.0, 3: 92.1, 2: 99.7},
}
PAPER_A_EPOCHS = 1
PAPER_A_SPLITS = ["grouped"]
"""Adding "leaky" doubles the time."""
PAPER_B_EPOCHS = 1
PAPER_B_LONG_EPOCHS = 3


def train_cached(name, *arguments):
    """Return a run's metrics, with its seconds and peak MB; None if the command failed."""
    model_directory = RUN_DIRECTORY / name
    cost_path = RUN_DIRECTORY / f"{name}.json"
    if not cost_path.exists():
        try:
            cost_path.write_text(json.dumps(measure_command("train", *arguments, "--out", model_directory)))
        except subprocess.CalledProcessError:
            return None
    seconds, peak_mb = json.loads(cost_path.read_text())
    return json.loads((model_directory / "metrics.json").read_bytes()) | {"seconds": seconds, "peak_mb": peak_mb}


def format_with_interval(metrics, key, template="{:.1%}"):
    low, high = map(template.format, metrics["intervals"][key])
    return f"{template.format(metrics[key])} ({low} to {high})"


def compute_herlev_table():
    samples = read_herlev(HERLEV_DIRECTORY).samples
    image_sizes = [sorted(read_image(sample.file).shape[:2]) for sample in samples]
    groups = [sample.group for sample in samples]
    seven_class_metrics = train_cached("herlev", HERLEV_DIRECTORY, "--classes", 7, "--folds", 5)
    rows = []
    for class_count, metrics, published in (
        (2, seven_class_metrics["two_classes"], "94.5%"),
        (7, seven_class_metrics, "64.5%"),
    ):
        labels = [is_abnormal(sample.label) if class_count == 2 else sample.label for sample in samples]
        forest = RandomForestClassifier(min_samples_leaf=5, random_state=0)
        size_accuracy = cross_val_score(forest, image_sizes, labels, groups=groups, cv=StratifiedGroupKFold(5)).mean()
        accuracy = format_with_interval(metrics, "accuracy")
        rows.append((class_count, published, accuracy, f"{metrics['auc']:.3f}", f"{size_accuracy:.1%}"))
    return ("classes", "Lin et al., with true masks", "our default", "its AUC", "the crop's size alone"), rows


def format_paper_a_row(name, published, metrics):
    if metrics is None:
        return name, published, "excluded: its weights could not be fetched", "", ""
    cost = f"{metrics['seconds']:.0f} s, {metrics['peak_mb']:,.0f} MB"
    return name, published, f"{metrics['accuracy']:.1%}", format_with_interval(metrics, "auc", "{:.3f}"), cost


def compute_paper_a_table():
    rows = []
    for network, split in product(PAPER_A_ACCURACIES, PAPER_A_SPLITS):
        flags = ("--recipe", "paper-a", "--network", network, "--epochs", PAPER_A_EPOCHS, "--split", split)
        metrics = train_cached(f"a-{network}-{split}", CRIC_DIRECTORY, HERLEV_DIRECTORY, *flags)
        rows.append(format_paper_a_row(f"{network}, {split}", f"{PAPER_A_ACCURACIES[network]:.1%}", metrics))
    default_metrics = train_cached("default-1", CRIC_DIRECTORY, "--epochs", PAPER_A_EPOCHS)
    rows.append(format_paper_a_row("our default, grouped", "", default_metrics))
    return ("network and split", "published accuracy", "accuracy", "AUC", "the whole command"), rows


def measure_paper_b(input_mode, class_count, split, epochs=PAPER_B_EPOCHS, fraction=1):
    flags = ("--input", input_mode, "--classes", class_count, "--split", split, "--epochs", epochs, "--share", fraction)
    name = f"b-{input_mode}-{class_count}-{split}-{epochs}-{fraction}"
    return f"{train_cached(name, HERLEV_DIRECTORY, '--recipe', 'paper-b', *flags)['balanced_accuracy']:.1%}"


def compute_paper_b_table():
    rows = []
    for input_mode, accuracies in PAPER_B_ACCURACIES.items():
        for class_count, published in accuracies.items():
            if input_mode == "enhanced" or class_count == 2:
                measured = [measure_paper_b(input_mode, class_count, split) for split in ("leaky", "grouped")]
                rows.append((input_mode, class_count, f"{published}%", *measured))
    quarter_accuracy = measure_paper_b("enhanced", 5, "leaky", fraction=0.25)
    rows.append(("enhanced, a quarter of the data", 5, "90.3%", quarter_accuracy, ""))
    long_accuracy = measure_paper_b("enhanced", 5, "leaky", PAPER_B_LONG_EPOCHS)
    rows.append((f"enhanced, {PAPER_B_LONG_EPOCHS} epochs", 5, "94.1%", long_accuracy, ""))
    return ("input", "classes", "published", "its protocol", "grouped"), rows


def compute_enhancement_table():
    samples = [sample for sample in read_herlev(HERLEV_DIRECTORY).samples if sample.label not in EXCLUDED_LABELS]
    dice_by_name = run_to_completion(rank_enhancements(samples))
    return ("enhancement", "nucleus Dice"), [(name, f"{dice:.3f}") for name, dice in dice_by_name.items()]


TABLES = {
    "herlev": compute_herlev_table,
    "paper_a": compute_paper_a_table,
    "paper_b": compute_paper_b_table,
    "enhancements": compute_enhancement_table,
}


def main():
    RUN_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or TABLES:
        record_table(name, *TABLES[name](), page="reproduction.md")


if __name__ == "__main__":
    main()

"""The manual agrees with the product. The tutorial's commands run in test_install.py."""

import re

import napari_cervix
from napari_cervix.cli.commands import app
from tests.support.doc_examples import PAGE_PATHS, REPOSITORY_DIRECTORY, extract_commands, extract_examples
from tests.support.slide_factories import copy_file


def read_page(name):
    return (REPOSITORY_DIRECTORY / "docs" / name).read_text(encoding="utf-8")


def list_anchors(page_path):
    headings = re.findall(r"^#+ (.*)", page_path.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_command_line_parses():
    command_lines = [arguments[1:] for page_path in PAGE_PATHS for arguments in extract_commands(page_path)]
    assert len(command_lines) > 20
    for arguments in command_lines:
        app.parse_args(arguments, exit_on_error=False, print_error=False)


def test_every_command_is_in_the_reference():
    assert [name for name in app if not name.startswith("-") and f"`{name}" not in read_page("reference.md")] == []


def test_every_public_name_is_on_the_python_page():
    assert [name for name in napari_cervix.__all__ if f"`{name}" not in read_page("python.md")] == []


def test_every_package_is_on_the_architecture_page():
    package_directories = [path.parent for path in REPOSITORY_DIRECTORY.glob("src/napari_cervix/*/__init__.py")]
    assert [path.name for path in package_directories if f"`{path.name}/`" not in read_page("architecture.md")] == []


def test_python_examples_run(synthetic_slide_path, annotated_slide_path, inked_scan_path, clean_scan_path, monkeypatch):
    directory = copy_file(synthetic_slide_path, synthetic_slide_path.parent, "slide.ndpi").parent
    monkeypatch.chdir(directory)
    true_annotations = napari_cervix.read_annotations(annotated_slide_path)
    napari_cervix.add_annotations("slide.ndpi", true_annotations)
    (directory / "cells.csv").write_text("x,y,label\n30,40,NILM\n")
    namespace = {}
    for page_path in PAGE_PATHS:
        for example in extract_examples(page_path, "python"):
            exec(example, namespace)
    assert 0 <= namespace["metrics"]["accuracy"] <= 1


def test_every_link_has_a_target():
    for page_path in PAGE_PATHS:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page_path.read_text(encoding="utf-8")):
            target_path = page_path.parent / name if name else page_path
            assert target_path.exists(), (page_path, name)
            assert not anchor or anchor in list_anchors(target_path), (page_path, anchor)

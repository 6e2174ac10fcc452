import openpyxl
import pytest

from napari_cervix.annotations.case_list import is_nilm
from tests.support.annotation_factories import create_point, open_document
from tests.support.slide_factories import create_texture, write_slide

ROWS = [
    ("Slide ID", "Patient", "Diagnosis", "Adequacy"),
    (17, "Müller-1", "nilm ", "satisfactory"),
    ("B.NDPI", "2", "HPV negative", ""),
    ("c", "3", "NILM", "Unsatisfactory"),
    ("d", "4", "NILM", ""),
    ("e", "5", "NILM", ""),
    ("e", "5", "HSIL", ""),
    ("absent", "6", "LSIL", ""),
]
SEPARATORS_BY_ENCODING = {"utf-8-sig": ",", "cp1252": ";", "utf-16": "\t"}


@pytest.fixture
def slide_paths(tmp_path):
    """Five slides, of which "d" has an abnormal cell."""
    names = "0017", "b", "c", "d", "e"
    paths = [write_slide(tmp_path / f"{name}.ndpi", create_texture(512, 64, seed)) for seed, name in enumerate(names)]
    open_document(tmp_path / "d.ndpi").put([create_point(label="HSIL")])
    return paths


@pytest.fixture(params=["xlsx", *SEPARATORS_BY_ENCODING])
def table_path(request, tmp_path):
    if request.param == "xlsx":
        path = tmp_path / "cases.xlsx"
        workbook = openpyxl.Workbook()
        for row in (["Cases of May"], [], *ROWS):
            workbook.active.append(row)
        workbook.save(path)
    else:
        path = tmp_path / "cases.csv"
        separator = SEPARATORS_BY_ENCODING[request.param]
        path.write_text("\n".join(separator.join(map(str, row)) for row in ROWS), request.param)
    return path


def read_patients_and_flags(slide_paths):
    return [(document.patient_id, document.is_negative) for document in map(open_document, slide_paths)]


def test_preview_lists_each_row_and_changes_nothing(table_path, slide_paths, tmp_path, run_cli):
    _, stdout, _ = run_cli("cases", table_path, tmp_path)
    assert "absent | 6 | LSIL | No such slide" in stdout
    assert "Rows used: 4. Rows not used: 3." in stdout
    assert read_patients_and_flags(slide_paths) == [("", False)] * 5


def test_only_a_cytological_nilm_makes_a_slide_negative(table_path, slide_paths, tmp_path, run_cli):
    assert run_cli("cases", table_path, tmp_path, "--apply")[0] == 0
    expected = [("Müller-1", True), ("2", False), ("3", False), ("4", False), ("", False)]
    assert read_patients_and_flags(slide_paths) == expected


@pytest.mark.parametrize(
    "diagnosis", ["N.I.L.M.", "Negative for intraepithelial lesion or malignancy (NILM)", "NILM, atrophy"]
)
def test_nilm_is_recognized(diagnosis):
    assert is_nilm(diagnosis)


@pytest.mark.parametrize(
    "diagnosis", ["negative", "Normal", "biopsy: NILM", "NILM?", "not NILM", "NILM/ASC-US", "benign", ""]
)
def test_ambiguous_diagnosis_is_not_nilm(diagnosis):
    assert not is_nilm(diagnosis)


def test_abnormal_cytology_on_any_sheet_overrides_a_negative_biopsy_and_flag(textured_document, tmp_path, run_cli):
    textured_document.set_negative(True)
    workbook = openpyxl.Workbook()
    for sheet, slide_name in ((workbook.active, "other"), (workbook.create_sheet(), "textured")):
        sheet.append(["Slide", "Cytology", "Diagnosis"])
        sheet.append([slide_name, "ASC-US, HPV negative", "Negative for intraepithelial lesion or malignancy"])
    workbook.save(tmp_path / "cases.xlsx")
    run_cli("cases", tmp_path / "cases.xlsx", textured_document.slide.path, "--apply")
    assert not open_document(textured_document.slide.path).is_negative

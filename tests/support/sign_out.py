"""Results and shortcuts for tests that sign a case."""

import subprocess

import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.screening.sign_out.run_evidence import RunEvidence
from napari_cervix.screening.sign_out.signing import SignOutRequest, sign_case

NILM = BethesdaResult(adequacy="zone-present", is_nilm=True)
HSIL = BethesdaResult(adequacy="zone-present", squamous="HSIL")
UNSATISFACTORY = BethesdaResult(adequacy="unsatisfactory", unsatisfactory_reason="scanty")
NO_RUN = RunEvidence()


def sign_result(document, result, reader="A. Rao", evidence=NO_RUN, **request_fields):
    return sign_case(SignOutRequest(reader, result, **request_fields), document, evidence)


def add_cell(document, label, x=500, **annotation_fields):
    annotation = Annotation(shapely.Point(x, 500), label, **annotation_fields)
    document.put([annotation])
    return annotation


def read_pdf_pages(path):
    """Return the text of each page of the PDF ``path``, with all white space collapsed."""
    output = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, encoding="utf-8", check=True)
    return [" ".join(page.split()) for page in output.stdout.split("\f")[:-1]]

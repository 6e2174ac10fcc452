"""The elements of a Bethesda 2014 report. Table keys and field names are stored, and must not change."""

from dataclasses import dataclass

from napari_cervix.errors import CervixError
from napari_cervix.labels import get_label, get_severity

UNSATISFACTORY = "Unsatisfactory"
MAX_COMMENT_LENGTH = 500
MAX_TEST_TEXT_LENGTH = 100
"""With these limits, the longest result fits on page 1 of the report."""

SPECIMEN_TYPES = {"conventional": "Conventional smear", "liquid-based": "Liquid-based preparation", "other": "Other"}
ADEQUACIES = {
    "zone-present": "Satisfactory, transformation zone component present",
    "zone-absent": "Satisfactory, transformation zone component absent",
    "unsatisfactory": "Unsatisfactory for evaluation",
}
OBSCURING_FACTORS = {"blood": "Blood", "inflammation": "Inflammation", "lubricant": "Lubricant", "drying": "Air-drying"}
UNSATISFACTORY_REASONS = {
    "scanty": "Too few squamous cells",
    "obscured": "Over 75% of the squamous cells are obscured",
    "preservation": "Poor fixation or preservation",
    "scan": "The scan cannot be evaluated",
    "rejected": "Specimen rejected, not processed",
}
SQUAMOUS_RESULTS = {
    "ASC-US": "Atypical squamous cells of undetermined significance (ASC-US)",
    "ASC-H": "Atypical squamous cells, cannot exclude HSIL (ASC-H)",
    "LSIL": "Low-grade squamous intraepithelial lesion (LSIL)",
    "HSIL": "High-grade squamous intraepithelial lesion (HSIL)",
    "HSIL, suspicious for invasion": "HSIL with features suspicious for invasion",
    "SCC": "Squamous cell carcinoma",
}
GLANDULAR_RESULTS = {
    "AGC": "Atypical glandular cells, not otherwise specified (AGC)",
    "AGC, endocervical": "Atypical endocervical cells, not otherwise specified",
    "AGC, endometrial": "Atypical endometrial cells, not otherwise specified",
    "AGC, favour neoplastic": "Atypical glandular cells, favour neoplastic",
    "AGC, endocervical, favour neoplastic": "Atypical endocervical cells, favour neoplastic",
    "AIS": "Endocervical adenocarcinoma in situ (AIS)",
    "Adenocarcinoma": "Adenocarcinoma, not otherwise specified",
    "Adenocarcinoma, endocervical": "Endocervical adenocarcinoma",
    "Adenocarcinoma, endometrial": "Endometrial adenocarcinoma",
    "Adenocarcinoma, extrauterine": "Extrauterine adenocarcinoma",
}
"""In both tables of results, the key up to its first comma is the name of a label."""
ORGANISMS = {
    "trichomonas": "Trichomonas vaginalis",
    "candida": "Candida species",
    "flora": "Shift in flora",
    "actinomyces": "Actinomyces species",
    "herpes": "Herpes simplex virus",
    "cytomegalovirus": "Cytomegalovirus",
}
NON_NEOPLASTIC_FINDINGS = {
    "metaplasia": "Squamous metaplasia",
    "keratosis": "Keratotic changes",
    "tubal": "Tubal metaplasia",
    "atrophy": "Atrophy",
    "pregnancy": "Pregnancy changes",
    "inflammation": "Reactive: inflammation",
    "radiation": "Reactive: radiation",
    "iud": "Reactive: IUD",
    "hysterectomy": "Glandular cells after hysterectomy",
}
HPV_RESULTS = {"negative": "High-risk HPV negative", "positive": "High-risk HPV positive", "pending": "HPV pending"}
NILM_TEXT = f"{get_label('NILM').description} (NILM)"
ENDOMETRIAL_TEXT = "Endometrial cells, at age 45 or over"
OTHER_MALIGNANCY_TEXT = "Other malignant neoplasm"


@dataclass(frozen=True, kw_only=True)
class BethesdaResult:
    """What a reader enters. Each string but the last two is a key of its table, or "" if it was not chosen."""

    specimen_type: str = ""
    adequacy: str = ""
    obscuring_factors: tuple[str, ...] = ()
    unsatisfactory_reason: str = ""
    is_nilm: bool = False
    squamous: str = ""
    glandular: str = ""
    has_other_malignancy: bool = False
    has_endometrial_cells: bool = False
    organisms: tuple[str, ...] = ()
    non_neoplastic_findings: tuple[str, ...] = ()
    hpv: str = ""
    other_tests: str = ""
    comment: str = ""

    def __post_init__(self) -> None:
        for keys, table in (
            ([self.specimen_type], SPECIMEN_TYPES),
            ([self.adequacy], ADEQUACIES),
            (self.obscuring_factors, OBSCURING_FACTORS),
            ([self.unsatisfactory_reason], UNSATISFACTORY_REASONS),
            ([self.squamous], SQUAMOUS_RESULTS),
            ([self.glandular], GLANDULAR_RESULTS),
            (self.organisms, ORGANISMS),
            (self.non_neoplastic_findings, NON_NEOPLASTIC_FINDINGS),
            ([self.hpv], HPV_RESULTS),
        ):
            for key in keys:
                if key and key not in table:
                    raise ValueError(f"got {key!r}, expected one of {list(table)}")

    @property
    def is_satisfactory(self) -> bool:
        return self.adequacy not in ("", "unsatisfactory")

    @property
    def is_abnormal(self) -> bool:
        return bool(self.squamous or self.glandular or self.has_other_malignancy)

    @property
    def label(self) -> str:
        """The name of the most severe label, or `UNSATISFACTORY`."""
        if not self.is_satisfactory:
            return UNSATISFACTORY
        labels = [key.partition(",")[0] for key in (self.squamous, self.glandular) if key]
        if self.has_other_malignancy:
            labels.append("Abnormal")
        return max(labels, key=get_severity, default="NILM")

    @property
    def summary(self) -> str:
        """The result in a few words, such as "HSIL + AGC"."""
        if not self.is_abnormal:
            return self.label
        names = [key for key in (self.squamous, self.glandular) if key]
        if self.has_other_malignancy:
            names.append(OTHER_MALIGNANCY_TEXT)
        return " + ".join(names)

    @property
    def general_category(self) -> str:
        """Empty for an unsatisfactory specimen."""
        if self.squamous or self.glandular:
            return "Epithelial cell abnormality"
        if self.has_other_malignancy or self.has_endometrial_cells:
            return "Other: see the interpretation"
        return get_label("NILM").description if self.is_nilm else ""

    def validate(self) -> None:
        """Raise `CervixError` if the result is incomplete or contradicts itself."""
        if not self.adequacy:
            raise CervixError("Choose the specimen's adequacy.")
        if self.is_nilm and self.is_abnormal:
            raise CervixError(f"NILM cannot be reported together with {self.summary}.")
        if self.is_satisfactory:
            if not (self.is_nilm or self.is_abnormal):
                raise CervixError("Choose an interpretation: NILM or an abnormality.")
        elif self.is_abnormal:
            raise CervixError("A specimen with abnormal cells is satisfactory by definition.")
        elif self.is_nilm:
            raise CervixError("An unsatisfactory specimen cannot be reported as NILM.")
        elif not self.unsatisfactory_reason:
            raise CervixError("Choose the reason why the specimen is unsatisfactory.")
        if self.has_other_malignancy and not self.comment:
            raise CervixError("Specify the other malignant neoplasm in the comment.")
        for name, text, max_length in (
            ("comment", self.comment, MAX_COMMENT_LENGTH),
            ("text of other tests", self.other_tests, MAX_TEST_TEXT_LENGTH),
        ):
            if len(text) > max_length:
                raise CervixError(f"The {name} has {len(text)} characters, expected at most {max_length}.")

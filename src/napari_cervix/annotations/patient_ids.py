"""Comparing patient ids as people and spreadsheets write them."""

import re


def normalize_patient_id(patient_id: str) -> str:
    """Return a key that ignores case, punctuation, leading zeros and the ``.0`` of a number stored as a float.

    An id of only zeros gives ``"0"``. The key is empty only if ``patient_id`` has no letter or digit.
    """
    without_fraction = re.sub(r"^(\d+)[.,]0$", r"\1", patient_id.strip())
    characters = "".join(filter(str.isalnum, without_fraction.casefold()))
    if not characters:
        return ""
    return characters.lstrip("0") or "0"

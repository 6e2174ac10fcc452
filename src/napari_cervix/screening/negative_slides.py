"""Comparing a slide's score with those of the negative slides to which its model was adapted."""

from napari_cervix.screening.run_record import RunRecord


def describe_negative_slide_rank(record: RunRecord) -> str:
    """Return how many of the laboratory's other negative slides score lower than the run ``record``.

    The text is empty without such slides, and for an incomplete run, whose score is only a lower bound.
    """
    slide_score = record.slide_score
    if slide_score is None or record.status != "complete" or record.is_partial_area:
        return ""
    scores = [score for slide_id, score in record.model.negative_slide_scores.items() if slide_id != record.slide_id]
    if not scores:
        return ""
    lower_count = sum(score < slide_score for score in scores)
    if len(scores) == 1:
        comparison = "higher" if lower_count else "no higher"
        return f"The slide score is {comparison} than that of your one negative slide."
    return f"The slide score is higher than {lower_count:,} of your {len(scores):,} negative slides."

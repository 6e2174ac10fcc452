from tests.support.fault_injection import kill_during_edits, read_corrupted_files


def test_killed_process_loses_no_confirmed_edit_and_leaves_no_partial_write(textured_slide_path):
    kill_during_edits(textured_slide_path, 10)


def test_corrupted_slide_or_annotation_file_gives_a_result_or_a_cervix_error(tmp_path):
    outcome_counts = read_corrupted_files(tmp_path, range(400))
    assert outcome_counts["read"] > 40
    assert outcome_counts["refused"] > 40

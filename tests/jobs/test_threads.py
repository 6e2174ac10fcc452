from contextlib import closing

from napari_cervix.jobs.threads import map_in_threads


def test_results_are_in_input_order():
    assert list(map_in_threads(str, range(50), thread_count=4)) == [str(number) for number in range(50)]


def test_input_is_consumed_only_a_few_items_ahead():
    items = iter(range(1000))
    with closing(map_in_threads(str, items, thread_count=2)) as results:
        next(results)
    assert next(items) <= 5

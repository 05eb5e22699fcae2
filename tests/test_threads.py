from threading import Event

import pytest

from cknseq.threads import map_in_threads, meanwhile


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_the_order_of_the_items(threads):
    assert map_in_threads(str, range(100), threads) == list(map(str, range(100)))
    assert map_in_threads(str, [], threads) == []


def test_work_starts_before_its_result_is_asked_for():
    started = Event()
    meanwhile(started.set, 2)
    assert started.wait(30)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_error_reaches_whoever_waits(threads):
    result = meanwhile(lambda: 1 / 0, threads)
    with pytest.raises(ZeroDivisionError):
        result()

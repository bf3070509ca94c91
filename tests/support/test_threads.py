import pytest

from rulec import OptionError
from rulec.support.threads import parallel_map, stretches, thread_count


def test_calls_nest_and_keep_their_order(monkeypatch):
    monkeypatch.setenv("RULEC_THREADS", "3")
    found = parallel_map(lambda size: parallel_map(abs, range(size)), range(30))
    assert found == [list(range(size)) for size in range(30)]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda number: 1 / (number - 50), range(100))


def test_stretches_cover_the_range():
    assert [row for part in stretches(103, 10) for row in range(*part)] == list(range(103))


def test_a_senseless_thread_count_is_refused(monkeypatch):
    monkeypatch.setenv("RULEC_THREADS", "0")
    with pytest.raises(OptionError, match="RULEC_THREADS"):
        thread_count()

"""Work is marked as background or as an owner's, and its greenlets inherit the mark."""

import gevent

from runtime import priority


def marks():
    return priority.is_background(), priority.owner()


def test_children_and_grandchildren_inherit_the_marks():
    with priority.background(), priority.owned_by(7):
        child = gevent.spawn(lambda: gevent.spawn(marks).get())
    assert child.get() == (True, 7)
    assert marks() == (False, None)


def test_a_mark_does_not_reach_the_parent_or_a_sibling():
    def work():
        with priority.background():
            return sibling.get()

    with priority.owned_by(7):
        worker, sibling = gevent.spawn(work), gevent.spawn(marks)
        assert worker.get() == marks() == (False, 7)


def test_background_work_waits_after_a_burst_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(priority, "_urgent_until", {})
    priority.expect_more(600)
    patient, usual = gevent.spawn(priority.give_way, 600), gevent.spawn(priority.wait_for_idle)
    usual.get(timeout=30)
    assert not patient.dead
    priority.expect_more(0)
    patient.get(timeout=30)

import threading
import time

import pytest

from recommender.errors import Unavailable
from recommender.services.worker import loop as worker_module
from recommender.storage.jobs import LEASE_SECONDS


class Clock:
    now = 1_000_000.0


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.now)
    return clock


@pytest.fixture
def service(make_service):
    return make_service(kb=[])


def want(service, key="a", quiet=0.0, lane="lane"):
    with service.database.write() as connection:
        return service.jobs.want(connection, lane, key, quiet)


def test_many_wishes_make_one_run_and_a_wish_during_it_another(service):
    jobs = service.jobs
    for _ in range(20):
        want(service)
    job = jobs.claim("lane")
    want(service)
    assert (job.generation, jobs.claim("lane")) == (20, None)
    jobs.finish(job)
    jobs.finish(jobs.claim("lane"))
    assert jobs.claim("lane") is None
    assert not jobs.state("lane", "a").pending


def test_a_dead_workers_job_is_taken_over_and_its_late_result_refused(service, clock):
    want(service)
    lost = service.jobs.claim("lane")
    clock.now += LEASE_SECONDS + 1
    taken = service.jobs.claim("lane")
    with service.database.read() as connection:
        assert service.jobs.holds(connection, taken)
        assert not service.jobs.holds(connection, lost)


def test_steady_edits_put_a_job_off_but_not_for_ever(service, clock):
    for second in range(60):
        want(service, quiet=3)
        if service.jobs.claim("lane"):
            assert second == 30
            return
        clock.now += 1
    pytest.fail("the job never became due")


def test_a_debounced_job_rests_as_long_as_it_ran(service, clock):
    want(service)
    job = service.jobs.claim("lane")
    want(service, quiet=3)
    clock.now += 8
    service.jobs.finish(job)
    clock.now += 7
    assert service.jobs.claim("lane") is None
    clock.now += 2
    assert service.jobs.claim("lane")


def test_waiting_puts_a_job_first(service):
    want(service, "other")
    assert not service.jobs.wait("lane", "a", want(service, quiet=60), timeout=0)
    assert service.jobs.claim("lane").key == "a"


def test_a_failure_reaches_the_waiter_and_is_retried_later(service, clock):
    generation = want(service)
    service.jobs.fail(service.jobs.claim("lane"), "out of tea")
    with pytest.raises(Unavailable, match="out of tea"):
        service.jobs.wait("lane", "a", generation, timeout=5)
    assert service.jobs.claim("lane") is None
    clock.now += 60
    service.jobs.finish(service.jobs.claim("lane"))
    assert service.jobs.state("lane", "a").error is None


def test_a_busy_lane_holds_up_no_other(make_service, monkeypatch):
    release = threading.Event()
    monkeypatch.setitem(worker_module.HANDLERS, "slow", lambda *_: release.wait(60))
    monkeypatch.setitem(worker_module.HANDLERS, "quick", lambda *_: None)
    service = make_service(kb=[], run_worker=True)
    slow = want(service, lane="slow")
    assert service.jobs.wait("quick", "a", want(service, lane="quick"), timeout=30)
    assert service.jobs.state("slow", "a").pending
    release.set()
    assert service.jobs.wait("slow", "a", slow, timeout=30)

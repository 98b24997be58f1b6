import os
import threading
import time

import pytest

from recommender.errors import InvalidInput, Unavailable
from recommender.services.worker import loop as worker_module
from recommender.storage.jobs import LEASE_SECONDS
from tests.conftest import eventually
from tests.servers.support import ROOT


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


def enqueue(service, key="a", debounce=0.0, lane="lane"):
    with service.database.write() as connection:
        return service.jobs.enqueue(connection, lane, key, debounce)


def test_enqueueing_often_makes_one_run_and_enqueueing_during_it_another(service):
    jobs = service.jobs
    for _ in range(20):
        enqueue(service)
    job = jobs.claim("lane")
    enqueue(service)
    assert (job.generation, jobs.claim("lane")) == (20, None)
    jobs.finish(job)
    jobs.finish(jobs.claim("lane"))
    assert jobs.claim("lane") is None
    assert not jobs.state("lane", "a").pending


def test_a_dead_workers_job_is_taken_over_and_its_late_result_refused(service, clock):
    enqueue(service)
    lost = service.jobs.claim("lane")
    clock.now += LEASE_SECONDS + 1
    taken = service.jobs.claim("lane")
    with service.database.read() as connection:
        assert service.jobs.holds(connection, taken)
        assert not service.jobs.holds(connection, lost)


def test_steady_edits_put_a_job_off_but_not_for_ever(service, clock):
    for second in range(60):
        enqueue(service, debounce=3)
        if service.jobs.claim("lane"):
            assert second == 30
            return
        clock.now += 1
    pytest.fail("the job never became due")


def test_a_debounced_job_rests_as_long_as_it_ran(service, clock):
    enqueue(service)
    job = service.jobs.claim("lane")
    enqueue(service, debounce=3)
    clock.now += 8
    service.jobs.finish(job)
    clock.now += 7
    assert service.jobs.claim("lane") is None
    clock.now += 2
    assert service.jobs.claim("lane")


def test_waiting_puts_a_job_first(service):
    enqueue(service, "other")
    assert not service.jobs.wait("lane", "a", enqueue(service, debounce=60), timeout=0)
    assert service.jobs.claim("lane").key == "a"


def test_a_failure_reaches_the_waiter_and_is_retried_later(service, clock):
    generation = enqueue(service)
    service.jobs.fail(service.jobs.claim("lane"), Unavailable("out of tea"))
    with pytest.raises(Unavailable, match="out of tea"):
        service.jobs.wait("lane", "a", generation, timeout=5)
    assert service.jobs.claim("lane") is None
    clock.now += 60
    service.jobs.finish(service.jobs.claim("lane"))
    assert service.jobs.state("lane", "a").error is None


def test_a_busy_lane_holds_up_no_other(make_service, monkeypatch):
    release = threading.Event()
    monkeypatch.setitem(worker_module.HANDLERS, "slow", lambda *_: release.wait(60) and None)
    monkeypatch.setitem(worker_module.HANDLERS, "quick", lambda *_: None)
    service = make_service(kb=[], run_worker=True)
    slow = enqueue(service, lane="slow")
    assert service.jobs.wait("quick", "a", enqueue(service, lane="quick"), timeout=30)
    assert service.jobs.state("slow", "a").pending
    release.set()
    assert service.jobs.wait("slow", "a", slow, timeout=30)


def test_a_request_gets_its_payload_and_keeps_its_outcome_for_a_day(service, clock):
    jobs, payload = service.jobs, os.urandom(9 << 20)
    request = jobs.submit("lane", "echo", "task", "ann", payload)
    job = jobs.claim("lane")
    assert (jobs.payload(job), jobs.find_request("task", request.key).result) == (payload, None)
    jobs.finish(job, b"done")
    assert (jobs.payload(job), jobs.find_request("task", request.key).result) == (b"", b"done")
    assert jobs.find_request("another task", request.key) is None
    clock.now += 25 * 3600
    with service.database.write() as connection:
        jobs.drop_old_outcomes(connection)
    assert jobs.find_request("task", request.key) is None


def test_a_refused_request_raises_the_same_error_and_is_not_retried(service, clock):
    request = service.jobs.submit("lane", "echo", "task", "", b"")
    service.jobs.fail(service.jobs.claim("lane"), InvalidInput("no such node"))
    with pytest.raises(InvalidInput, match="no such node"):
        service.jobs.find_request("task", request.key)
    clock.now += 3600
    assert service.jobs.claim("lane") is None


def die_on_poison(service, job):
    if job.key == "poison":
        os._exit(9)


def test_a_job_that_kills_its_process_is_given_up_and_others_go_on(make_client, monkeypatch):
    """The worker is in this process, which would end if it ran the job itself."""
    client = make_client(kb=[])
    service = client.service
    for key in ("poison", "bystander"):
        enqueue(service, key)
        assert service.jobs.claim("lane")  # by a worker that then dies
        enqueue(service, key)
    with service.database.write() as connection:
        connection.exec_driver_sql("UPDATE jobs SET leased_until = 0")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setitem(worker_module.HANDLERS, "lane", die_on_poison)
    make_client(kb=[], run_worker=True)

    assert "3 times" in eventually(lambda: service.jobs.state("lane", "poison").error)
    assert service.jobs.wait("lane", "bystander", 2, timeout=60)
    assert "given up" in client.get("/status").json["problems"][0]
    assert service.jobs.claim("lane") is None

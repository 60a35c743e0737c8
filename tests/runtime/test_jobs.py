import threading
import time

import pytest

from masft_core.errors import MasftError, NotAllowedError
from masft_core.runtime import jobs
from masft_core.runtime.jobs import Work


def ended(work, session):
    deadline = time.monotonic() + 60
    while (job := work.last(session)).state == "running" and time.monotonic() < deadline:
        time.sleep(0.01)
    return job


@pytest.fixture
def gate():
    return threading.Event()


@pytest.fixture
def work(gate):
    def halve(session, number, progress):
        progress(0.25, "waiting")
        gate.wait(60)
        progress(0.5, "dividing")
        if number % 2:
            raise MasftError("It is odd.")
        return 8 // number

    return Work("halve", "home", int, int, halve)


@pytest.mark.parametrize(
    ("number", "ending", "result"),
    [(2, "finished.", 4), (3, "failed at 50%. It is odd.", None), (0, "failed at 50%. An internal error", None)],
)
def test_a_job_records_how_it_ended_until_a_lead_has_seen_it(lead, work, gate, number, ending, result):
    gate.set()
    work.start(lead, "The sum", number)
    job = ended(work, lead)
    assert job.ending.startswith(ending) and (work.request(lead), work.result(lead)) == (number, result)
    assert jobs.unseen(lead) == [job]
    jobs.mark_seen(lead, job)
    assert jobs.unseen(lead) == []


def test_a_job_that_is_cancelled_or_killed_never_shows_the_result_of_the_one_before(lead, annotator, work, gate):
    gate.set()
    work.start(lead, "The first", 2)
    ended(work, lead)
    gate.clear()
    work.start(lead, "The second", 4)
    with pytest.raises(MasftError, match="The second is still running"):
        work.start(lead, "The third", 4)
    with pytest.raises(NotAllowedError):
        work.start(annotator, "Mine", 4)
    assert (work.last(annotator), work.request(annotator), jobs.unseen(annotator)) == (None, None, [])
    as_a_kill_leaves_it = (record := lead.folder / "jobs/halve.job.json").read_bytes()
    jobs.cancel(lead, work.last(lead))
    gate.set()
    assert (ended(work, lead).state, work.result(lead)) == ("cancelled", None)
    record.write_bytes(as_a_kill_leaves_it)
    assert (work.last(lead).state, work.result(lead)) == ("interrupted", None)

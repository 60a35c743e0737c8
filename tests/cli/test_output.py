import threading

from masft_core.cli import output


def test_long_work_says_that_it_goes_on_and_short_work_says_nothing(monkeypatch):
    said, heard = [], threading.Event()
    monkeypatch.setattr(output, "say", lambda line: (said.append(line), heard.set()))
    with output.still_working("Checking", every=600):
        pass
    assert said == []
    with output.still_working("Checking", every=0.01):
        assert heard.wait(30)
    assert said[0].startswith("Checking … ")

"""Files that the libraries wrote themselves, against what `cases/frameworks/expected.json` says of each."""

import json
from collections import Counter

from masft_core.formats.pipeline import ReadOptions, read_paths

SPOKEN = ("message", "thought")


def places(turns, phrase, kinds):
    return [number for number, turn in enumerate(turns) if turn.kind in kinds and phrase in turn.text]


def faults_of(entry, results):
    """Each way in which the reading differs from the entry."""
    traces = [reading.trace for result in results for reading in result.readings]
    if len(traces) != entry["traces"]:
        yield f"{len(traces)} traces: {[result.reason for result in results]}"
        return
    turns, calls = traces[0].turns, traces[0].structure.calls
    shown = (*SPOKEN, "tool_call", "tool_result", "system")

    said = [(speaker, phrase, places(turns, phrase, SPOKEN)) for speaker, phrase in entry["says"]]
    for speaker, phrase, found in said:
        if [turns[number].speaker for number in found] != [speaker]:
            yield f"“{phrase}” is said by {[turns[number].speaker for number in found]}"
    if (order := [found for _, _, found in said]) != sorted(order):
        yield f"the order is {order}"
    if sequence := entry.get("sequence"):
        spoken = [turn for turn in turns if turn.kind in SPOKEN]
        pairs = zip(spoken, sequence, strict=False)
        if len(spoken) != len(sequence) or any(t.speaker != who or text not in t.text for t, (who, text) in pairs):
            yield f"the sequence is {spoken}"

    for phrase in entry.get("results", ()):
        if not any(call.result_turn in places(turns, phrase, ["tool_result"]) and not call.error for call in calls):
            yield f"“{phrase}” is not the result of a call that succeeded"
    for phrase in entry["errors"]:
        found = places(turns, phrase, ["tool_result"])
        says_so = found and all("error" in turns[number].text.lower() for number in found)
        if not says_so or [call.result_turn for call in calls if call.error] != found:
            yield f"“{phrase}” is not the one error"
    if not Counter(entry.get("calls", {})).items() <= Counter(call.tool for call in calls).items():
        yield f"the calls are {calls}"
    if entry.get("tool_callers") not in (None, [[call.agent, call.tool] for call in calls]):
        yield f"the callers are {calls}"

    yield from (f"“{text}” is not shown once" for text in entry.get("once", ()) if len(places(turns, text, shown)) != 1)
    if "final_answer" in entry and not places(turns, entry["final_answer"], shown):
        yield "the final answer is missing"
    everything = "\n".join(f"{turn.speaker}\n{turn.text}" for turn in turns)
    yield from (f"“{text}” appears" for text in entry["never"] if text in everything)
    yield from (f"{turn.speaker} speaks" for turn in turns if turn.speaker in entry.get("never_speaker", ()))
    warnings = " ".join(warning for result in results for warning in result.warnings)
    if entry.get("warns", "") not in warnings or (warnings and "warns" not in entry and "no text" not in entry["made"]):
        yield f"the warnings are “{warnings}”"


def test_every_file_is_read_as_expected(corpus):
    folder = corpus.parent / "cases" / "frameworks"
    entries = json.loads((folder / "expected.json").read_text("utf-8"))
    faults = {
        entry["files"][0]: list(faults_of(entry, list(read_paths([folder / n for n in entry["files"]], ReadOptions()))))
        for entry in entries
    }
    assert len(faults) >= 29
    assert {name: found for name, found in faults.items() if found} == {}

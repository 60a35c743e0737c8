"""Which trace of the project each reading of an import belongs to."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import orjson

from masft_core.importing.traces.equal_runs import EqualRuns, KnownRun, Placement
from masft_core.importing.traces.to_store import Arrival, file_key
from masft_core.store.labels import history, rereads, statements, traces
from masft_core.store.labels.statements import Statement, facts_of
from masft_core.store.store import Store


def meet_earlier_decodings(store: Store, arrivals: Sequence[Arrival], run_key: str) -> None:
    """Releases up to 1.2 made other text of damaged bytes, and so another id. The same file is still the same run."""
    sources = {source_id for arrival in arrivals for source_id in islice(arrival.files.values(), 1)}
    earlier = {
        (source_id, name, n_turns, _cutting_options(options)): trace_id
        for source_id, name, n_turns, key, options, trace_id in traces.from_earlier_decoding(store.labels, sources)
        if key == run_key
    }
    if not earlier:
        return
    stored = traces.find_keys(store, [arrival.reading.trace.trace_id for arrival in arrivals])
    for arrival in arrivals:
        trace = arrival.reading.trace
        same = earlier.get((arrival.file_keys[0][1], trace.name, arrival.n_turns, _cutting_options(arrival.read_with)))
        if same and trace.trace_id not in stored and same not in arrival.reading.former_ids:
            arrival.reading.former_ids.append(same)
            arrival.is_decoded_otherwise = True


def _cutting_options(read_with: str) -> str:
    """An import that names an encoding, a pattern or a mapping anew means to read the file in another way."""
    return repr(sorted(item for item in orjson.loads(read_with).items() if item[0] != "decoding"))


def meet_stored_pieces(store: Store, arrivals: Sequence[Arrival]) -> dict[str, str]:
    """A run that is here under another id, whole or in part, takes that id, so that it is not counted twice.

    Returns the ids that are to lead to each run from now on.
    """
    redirects = rereads.redirects(store)
    readings = [arrival.reading for arrival in arrivals]
    pieced = {reading.trace.trace_id: reading.former_ids for reading in readings if reading.former_ids}
    claims = Counter(piece for pieces in pieced.values() for piece in pieces)
    stored = traces.find_keys(store, [redirects.get(each, each) for each in (*pieced, *claims)])
    first_files = {row[1]: row[5] for row in reversed(traces.provenance(store.labels, list(stored.values())))}
    other_ids: dict[str, str] = {}
    for arrival, reading in zip(arrivals, readings, strict=True):
        own_id = reading.trace.trace_id
        reading.trace.trace_id = redirects.get(own_id, own_id)
        if reading.former_ids and reading.trace.trace_id not in stored:
            # Separate runs can begin with the same piece, so it must also have come from one of these files.
            files = set(arrival.files.values())
            pieces = (redirects.get(piece, piece) for piece in reading.former_ids)
            reading.trace.trace_id = next((piece for piece in pieces if first_files.get(piece) in files), own_id)
        # An id that earlier readers gave to several runs cannot lead to one of them.
        if unshared := [piece for piece in reading.former_ids if claims[piece] == 1]:
            other_ids |= dict.fromkeys([own_id, *unshared], reading.trace.trace_id)
        if arrival.statement and reading.trace.trace_id != own_id:
            # A run that has grown may have another outcome or cost by now, so only the user's word can set it apart.
            given = {name: arrival.statement.facts[name] for name in arrival.statement.given}
            arrival.statement = replace(arrival.statement, transcript_id=reading.trace.trace_id, facts=given, turns="")
    return other_ids


def separate_equal_runs(
    store: Store, arrivals: Sequence[Arrival], unstored: Mapping[str, Sequence[Statement]]
) -> list[tuple[str, Statement]]:
    """Gives each arrival its placement and its id. Returns the statements to store, each with its trace's id.

    `unstored` has, by trace id, what the earlier batches of a dry run stated.
    """
    stated = [(arrival, arrival.statement) for arrival in arrivals if arrival.statement]
    families = _known_runs(store, {statement.transcript_id for _, statement in stated}, unstored)
    runs = {run.trace_id: run for family in families.values() for run in family.values()}
    shared = Counter(statement.transcript_id for _, statement in stated)
    equal = {name: EqualRuns(families[name].values()) for name in shared if shared[name] > 1 or name in families}
    to_store = []
    for arrival, statement in stated:
        trace = arrival.reading.trace
        if statement.transcript_id in equal:
            arrival.placement = equal[statement.transcript_id].place(statement, trace.trace_id, arrival.file_keys)
        else:
            arrival.placement = Placement(trace.trace_id, is_new_statement=True)
        trace.trace_id = arrival.placement.trace_id
        if arrival.placement.is_new_statement:
            # What was only worked out from the stored trace can no longer be, once this statement has filled that in.
            if (run := runs.pop(trace.trace_id, None)) and len(run.statements) == 2 and not run.statements[0].readers:
                to_store.append((trace.trace_id, run.statements[0]))
            to_store.append((trace.trace_id, statement))
    return to_store


def _known_runs(
    store: Store, transcript_ids: set[str], unstored: Mapping[str, Sequence[Statement]]
) -> dict[str, dict[str, KnownRun]]:
    """By transcript id, and then by trace id."""
    families: dict[str, dict[str, KnownRun]] = defaultdict(dict)
    members = statements.runs_of(store, transcript_ids)
    if members:
        runs = _stored_runs(store, {key: transcript_id for transcript_id, key in members})
        for transcript_id, key in members:
            if key in runs:
                families[transcript_id][runs[key].trace_id] = runs[key]
    for trace_id, earlier in unstored.items():
        families[earlier[0].transcript_id].setdefault(trace_id, KnownRun(trace_id)).statements += earlier
    return families


def _stored_runs(store: Store, transcript_ids: Mapping[int, str]) -> dict[int, KnownRun]:
    db, keys = store.labels, list(transcript_ids)
    stated, edits = statements.read(db, keys), history.edits(db, keys)
    runs = {}
    for row in traces.read(db, keys).values():
        key, current = row.trace_key, facts_of(row.system, row.outcome, row.meta)
        unedited = (
            facts_of(edits[key][0].system, edits[key][0].outcome, edits[key][0].meta) if key in edits else current
        )
        edited = {name: current.get(name, "") for name in current | unedited if current.get(name) != unedited.get(name)}
        runs[key] = KnownRun(row.trace_id, stated.get(key) or [Statement(transcript_ids[key], unedited)], set(), edited)
    for key, path, source_id in traces.files_of(db, keys):
        if key in runs:
            runs[key].files.add(file_key(path, source_id))
    return runs

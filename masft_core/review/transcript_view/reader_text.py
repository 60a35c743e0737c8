"""A run as text for a reader with a budget, such as a coding agent: a header, then its turns or their outline."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from masft_core.formats.structure import expected
from masft_core.formats.structure.error_groups import grouped_errors
from masft_core.model import ParsedTrace, Trace, Turn
from masft_core.review.transcript_view.errors import ERROR, failed_turns
from masft_core.review.transcript_view.folds import QUIET_KINDS, Folds, Seen, find_folds
from masft_core.review.transcript_view.plain_text import TextBlock, heading_of, text_blocks
from masft_core.text.plurals import clipped, count, first_few

_LONGEST_TASK, _LONGEST_REFERENCE, _LONGEST_VALUE, _LONGEST_LINE = 2_000, 2_000, 300, 110
_MOST_ERRORS, _MOST_ACTIONS, _MOST_REFERENCES, _MOST_FACTS = 8, 20, 4, 12
_LONGEST_HEADER, _LONGEST_ENDING = 12_000, 500
_SHORTEST_FOLD = 400
"""A shorter repeat stays: it is cheap to read, and that an agent did the same again may be the evidence."""
_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1[ \t]*$\n?|\Z)", re.MULTILINE | re.DOTALL)


def header(parsed: ParsedTrace) -> str:
    """What to know before reading: the task, how it ended, the errors, and what was expected."""
    trace = parsed.trace
    facts = [f"{_line(key, 40)} = {_line(value, 60)}" for key, value in trace.meta.items()]
    lines = [
        f"Run: {_line(trace.name)} ({trace.trace_id}), of {_line(trace.system)}",
        f"Outcome: {trace.outcome}. Turns: {len(trace.turns):,}, numbered from 0.",
    ]
    if facts:
        lines.append(f"Metadata: {first_few(facts, _MOST_FACTS)}")
    if trace.task:
        lines.append(f"Task: {_indented(trace.task, _LONGEST_TASK)}")
    lines += _ending(trace)
    lines += _errors(trace)
    lines += _expected_against_actual(parsed)
    others = [(title, text) for title, text in parsed.reference.items() if title != expected.ACTIONS_TITLE]
    for title, text in others[:_MOST_REFERENCES]:
        if title == expected.OUTPUTS_TITLE:
            lines += _expected_outputs(trace, text)
        else:
            shown = _value(text) if title.startswith("System prompt of") else _indented(text, _LONGEST_REFERENCE)
            lines.append(f"Reference, {_line(title, 60)}: {shown}")
    return clipped("\n".join(lines), _LONGEST_HEADER) + "\n"


def _ending(trace: Trace) -> list[str]:
    """The end of the last turn, where an answer or the reason for stopping stands."""
    if not trace.turns:
        return []
    turn = trace.turns[-1]
    cut = "…" if len(turn.text) > _LONGEST_ENDING else ""
    text = " ".join(turn.text[-_LONGEST_ENDING:].split())
    return [f"Ends in turn {len(trace.turns) - 1}, {_line(heading_of(turn))}: {cut}{text}"]


def _expected_outputs(trace: Trace, listed: str) -> list[str]:
    """Whether an agent told the user each, whatever the case and the commas, as τ-bench checks it."""
    told = [
        (number, turn.text.lower().replace(",", ""))
        for number, turn in enumerate(trace.turns)
        if turn.kind == "message" and turn.speaker.lower() != "user"
    ]
    lines = ["Expected outputs:"]
    for line in listed.splitlines()[:_MOST_ACTIONS]:
        output = line.removeprefix("- ")
        turns = [number for number, text in told if output.lower().replace(",", "") in text]
        lines.append(f"  {_value(output)}: {f'stands in turns {_numbers(turns)}' if turns else 'never said'}")
    return lines


def _errors(trace: Trace) -> list[str]:
    groups = grouped_errors(trace)
    lines = [
        f"  {group.count} × {group.text} ({_line(', '.join(group.tools), 60)}; turns {_numbers(group.turns)})"
        for group in groups[:_MOST_ERRORS]
    ]
    told = {turn for group in groups[:_MOST_ERRORS] for turn in group.turns}
    if others := [turn for turn in failed_turns(trace.turns, trace.structure) if turn not in told]:
        error = ERROR.search(trace.turns[others[0]].text)
        first = f", first: {_line(error[0].strip().splitlines()[-1])}" if error else ""
        lines.append(f"  {'Others' if lines else 'They'} show in turns {_numbers(others)}{first}")
    return ["Errors, with # for an id or a number:", *lines] if lines else []


def _numbers(turns: Sequence[int]) -> str:
    return first_few(list(map(str, turns)), 12)


def _expected_against_actual(parsed: ParsedTrace) -> list[str]:
    if not parsed.expected and parsed.reference.get(expected.ACTIONS_TITLE) != expected.NO_ACTIONS:
        return []
    checks, unanswered = expected.compare(parsed.expected, parsed.trace.structure.calls)
    lines = []
    made = {(check.action.tool, check.action.arguments) for check in checks if check.status == "matched"}
    for check in sorted(checks, key=lambda check: expected.only_reads(check.action.tool)):
        if check.call is None:
            status = (
                "made less often than expected" if (check.action.tool, check.action.arguments) in made else "missing"
            )
            look_up = " (a look-up)" if expected.only_reads(check.action.tool) else ""
            lines.append(f"  {status}{look_up}: {_value(f'{check.action.tool} {check.action.arguments}')}")
        elif check.status == "different" or check.call.error:
            differences = "; ".join(
                f"{_line(name)} expected {_value(wanted)}, was {_value(given)}"
                for name, (wanted, given) in list(check.differences.items())[:4]
            )
            status = f"{check.status} and failed" if check.call.error else check.status
            lines.append(f"  {status}, turn {check.call.turn}: {_line(check.action.tool)} {differences}".rstrip())
    for call in unanswered:
        if not expected.only_reads(call.tool):
            status = "unexpected, and failed" if call.error else "unexpected"
            lines.append(f"  {status}, turn {call.turn}: {_value(f'{call.tool} {call.arguments}')}")
    matched = [check.call for check in checks if check.call and check.status == "matched"]
    failed = f", but {failures} of those failed" if (failures := sum(bool(call.error) for call in matched)) else ""
    more = [f"  … and {len(lines) - _MOST_ACTIONS:,} more"] if len(lines) > _MOST_ACTIONS else []
    return [
        f"Expected against actual: {len(matched)} of {count(len(checks), 'action')} matched{failed}.",
        *lines[:_MOST_ACTIONS],
        *more,
    ]


def turn_blocks(trace: Trace, wanted: range, *, folded: bool) -> list[TextBlock]:
    folds = _reader_folds(trace) if folded else [Folds()] * len(trace.turns)
    return text_blocks(trace.turns, folds, wanted, _marks(trace) if folded else {})


def outline_blocks(trace: Trace, wanted: range) -> list[TextBlock]:
    marks = _marks(trace)
    blocks = []
    for number in wanted:
        turn = trace.turns[number]
        size = f" ({len(turn.text):,} characters)" if len(turn.text) > _LONGEST_LINE else ""
        line = f"[{number}] {heading_of(turn)}{marks.get(number, '')}: {_line(turn.text)}{size}\n"
        blocks.append(TextBlock(number, line))
    return blocks


def _marks(trace: Trace) -> dict[int, str]:
    marks = {
        call.turn: " [may change something]" for call in trace.structure.calls if not expected.only_reads(call.tool)
    }
    return marks | dict.fromkeys(failed_turns(trace.turns, trace.structure), " [error]")


def _reader_folds(trace: Trace) -> list[Folds]:
    """The review page's folds, but for each agent's first system prompt and for code that was revised."""
    turns = trace.turns
    folds = find_folds(turns, any(turn.kind not in QUIET_KINDS for turn in turns), trace.structure.parts)
    prompted: Counter[object] = Counter()
    for number, turn in enumerate(turns):
        if turn.kind == "system":
            listener = turn.speaker, turn.recipient
            prompted.update([listener, turn.text])
            if prompted[listener] == prompted[turn.text] == 1:
                folds[number] = Folds()
        elif folds[number].seen and not _is_copy(folds[number], turns, number):
            seen = [run for run in _outside_code(turn, folds[number].seen) if run.end - run.start >= _SHORTEST_FOLD]
            folds[number] = replace(folds[number], whole="", seen=seen)
    return folds


def _is_copy(folds: Folds, turns: Sequence[Turn], number: int) -> bool:
    """Whether the turn stands as a whole in an earlier one, and is not put together from several."""
    return folds.whole == "repeat" and turns[number].text.strip() in turns[folds.seen[0].sources[0][0]].text


def _outside_code(turn: Turn, seen: Sequence[Seen]) -> Iterator[Seen]:
    """The folds that cut no block of code in two, and put none together from several turns."""
    if turn.kind in ("tool_call", "tool_result"):
        return
    text = turn.text
    edges = [edge for block in _FENCE.finditer(text) for edge in block.span()]
    for run in seen:
        cuts_block = any(bisect_right(edges, at) % 2 and at not in edges for at in (run.start, run.end))
        around = [start for at in (run.start, run.end) for start in (text.rfind("\n", 0, max(at - 1, 0)) + 1, at)]
        is_indented = any(text.startswith(("  ", "\t"), start) for start in around)
        mixes_code = len(run.sources) > 1 and bisect_right(edges, run.start - 1) != bisect_right(edges, run.end)
        if not (cuts_block or is_indented or mixes_code):
            yield run


def _line(text: str, longest: int = _LONGEST_LINE) -> str:
    return clipped(" ".join(text[: 4 * longest].split()), longest)


def _value(text: str | None) -> str:
    return _line(text or "none", _LONGEST_VALUE)


def _indented(text: str, longest: int) -> str:
    """Its further lines cannot pass for lines of the header."""
    return clipped(text, longest).replace("\n", "\n    ")

"""The choices for an import of traces, with previews of what they do."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from masft_core.errors import MasftError
from masft_core.formats import previews
from masft_core.formats.files.containers import Entry
from masft_core.formats.files.decoding import ENCODINGS
from masft_core.formats.readers.generic import mapped, text_log
from masft_core.formats.readers.generic.mapped import JsonMapping, mapping_from
from masft_core.formats.readers.generic.path_choices import path_choices
from masft_core.formats.registry import FORMATS
from masft_core.importing.traces.options import ImportOptions
from masft_core.importing.traces.path_pattern import pattern_offer, suggested_pattern
from masft_core.text.plurals import count
from masft_core.web.frame import shell
from masft_core.web.frame.text import for_page

_MAPPING_ROWS = (
    {"runs": "Runs, if it holds many", "messages": "Messages of a run", "speaker": "Speaker", "text": "Text"},
    {"calls": "Tool calls of a message", "tool": "A call's tool", "arguments": "Its arguments", "result": "Its result"},
    {"outcome": "Outcome of a run", "task": "Its task", "name": "Its name", "time": "Time of a message"},
    {"recipient": "Recipient of a message", "kind": "Kind of a message"},
)
_IN_USE = {
    "format": "your format",
    "system": "your name for the system",
    "meta": "your metadata",
    "path_pattern": "your path pattern",
    "run_key": "your run key",
    "encoding": "your encoding",
    "turn_pattern": "your turn pattern",
    "mapping": "your mapping",
}
_PARTS = [part for row in _MAPPING_ROWS for part in row]


def choose(entries: Sequence[Entry], form: int, last_mapping: JsonMapping | None) -> ImportOptions:
    """Each `form` starts with no option set, since those of one import would change what the next one reads."""
    options = _general(form)
    with (opened := st.expander("A text log of your own", key="own log", on_change="rerun")):
        turn_pattern = st.text_input(
            "Where does a turn start?",
            key=f"turn pattern {form}",
            placeholder=r"^\[\d+\] (?P<speaker>\w+):",
            help="A regular expression with a group called speaker. Without one, lines like `Name: text` are guessed.",
        )
        options = replace(options, turn_pattern=turn_pattern or None)
        if opened.open:
            _preview(entries, options, text_log.FORMAT.name)
    with (opened := st.expander("JSON of your own", key="own json", on_change="rerun")):
        data = previews.first_data(entries, options.encoding) if opened.open else None
        options = replace(options, mapping=_mapping(data, form, last_mapping))
        if opened.open and options.mapping:
            _preview(entries, options, mapped.NAME)
    if in_use := [words for name, words in _IN_USE.items() if getattr(options, name)]:
        st.caption(f":material/info: This import uses {' and '.join(in_use)}.")
    return replace(options, path_pattern=options.path_pattern or _offered_pattern(entries))


def _general(form: int) -> ImportOptions:
    titles = {known.name: known.title for known in FORMATS}
    with st.expander("Options"):
        left, middle, right = st.columns(3)
        name = left.selectbox(
            "Format", list(titles), None, format_func=titles.__getitem__, placeholder="Detect it", key=f"format {form}"
        )
        system = middle.text_input("System", placeholder="As detected", key=f"system {form}")
        run_key = right.text_input(
            "Run key", help="Keeps these apart from identical transcripts of another run.", key=f"run key {form}"
        )
        meta = left.text_input("Metadata", placeholder="config=baseline, seed=1", key=f"metadata {form}")
        path_pattern = middle.text_input(
            "Metadata from paths",
            placeholder="runs_{config}_{seed:d}/*",
            help="Matched against the end of each path.",
            key=f"path pattern {form}",
        )
        encoding = right.selectbox(
            "Encoding",
            ENCODINGS,
            None,
            ENCODINGS.__getitem__,
            placeholder="Detect it",
            help="It holds for every file of this import.",
            key=f"encoding {form}",
        )
        labels = st.checkbox("Import labels found in the files", value=True, key=f"with labels {form}")
    pairs = [pair.partition("=") for pair in meta.split(",") if pair.strip()]
    if not all(key.strip() and equals for key, equals, _ in pairs):
        raise MasftError("Write metadata as key=value, with commas between.")
    return ImportOptions(
        format=name,
        system=system.strip() or None,
        meta={key.strip(): value.strip() for key, _, value in pairs},
        path_pattern=path_pattern.strip() or None,
        run_key=run_key.strip(),
        labels=labels,
        encoding=encoding,
    )


@st.cache_data(max_entries=8, show_spinner=False)
def _pattern_and_example(names_and_sizes: str, _entries: Sequence[Entry]) -> tuple[str, str] | None:
    """Cached, since listing a large zip on every rerun holds up other people's saves."""
    paths = previews.file_paths(_entries)
    return (pattern, pattern_offer(pattern, paths)) if (pattern := suggested_pattern(paths)) else None


def _offered_pattern(entries: Sequence[Entry]) -> str | None:
    if not (offer := _pattern_and_example(repr([(entry.path, entry.size) for entry in entries]), entries)):
        return None
    pattern, example = offer
    label = shell.plain(f"Take metadata from the folder names, such as {example}")
    return (
        pattern
        if st.checkbox(label, help=shell.plain(f"To name the parts yourself, edit {pattern} in Options."))
        else None
    )


def _mapping(data: Any, form: int, last: JsonMapping | None) -> JsonMapping | None:
    state = st.session_state
    st.caption("Choose where each part is, or type a JMESPath expression. Messages, speaker and text are required.")
    mapping = JsonMapping(**{part: state.get(f"map {part} {form}") or "" for part in _PARTS})
    choices = path_choices(data, mapping)
    for row in _MAPPING_ROWS:
        for column, (part, label) in zip(st.columns(4), row.items(), strict=False):
            paths = dict.fromkeys(filter(None, [*choices[part], getattr(mapping, part)]))
            column.selectbox(label, paths, None, key=f"map {part} {form}", placeholder="None", accept_new_options=True)
    is_whole = bool(mapping.messages and mapping.speaker and mapping.text)
    with st.container(horizontal=True):
        saved = json.dumps(mapping.stated(), indent=2, ensure_ascii=False)
        how = "To read more files of this kind later, with “Load a mapping”."
        st.download_button(
            "Save mapping", saved, "mapping.json", help=how, icon=":material/download:", disabled=not is_whole
        )
        with st.popover("Load a mapping", icon=":material/upload:"):
            st.file_uploader("A saved mapping", key=f"saved mapping {form}", on_change=_load_mapping, args=(form,))
        if last:
            st.button("Use the last import's mapping", on_click=_set_mapping, args=(last, form), type="tertiary")
    if fault := state.pop("mapping fault", None):
        st.error(shell.plain(fault))
    return mapping if is_whole else None


def _set_mapping(mapping: JsonMapping, form: int) -> None:
    st.session_state.update({f"map {part} {form}": mapping.stated().get(part) for part in _PARTS})


def _load_mapping(form: int) -> None:
    if upload := st.session_state[f"saved mapping {form}"]:
        try:
            _set_mapping(mapping_from(upload.getvalue()), form)
        except MasftError as error:
            st.session_state["mapping fault"] = f"{upload.name}: {error}"


def _preview(entries: Sequence[Entry], options: ImportOptions, format_name: str) -> None:
    try:
        result = previews.preview(entries, options.for_reading(), format_name)
    except MasftError as error:
        st.error(shell.plain(str(error)))
        return
    if result is None:
        st.caption("Choose a file to see its turns here.")
    elif not result.readings:
        st.caption(shell.plain(f"{result.path}: {for_page(result.reason)}"))
    elif result.format != format_name:
        st.caption(shell.plain(f"This does not apply to {result.path}, which is read in the format “{result.format}”."))
    else:
        trace = result.readings[0].trace
        how = "by your mapping" if options.mapping else "by your pattern" if options.turn_pattern else "as guessed"
        which = f"the first of {len(result.readings):,} runs in" if len(result.readings) > 1 else "the start of"
        said = f"{count(len(trace.turns), 'turn')} in {which} {result.path}, {how}. Outcome: {trace.outcome}."
        st.caption(shell.plain(for_page(" ".join([said, *result.warnings[:3]]))))
        rows = [(number, turn.speaker, turn.kind, turn.text[:300]) for number, turn in enumerate(trace.turns[:100])]
        table = pd.DataFrame(rows, columns=["Turn", "Speaker", "Kind", "Text"])
        st.dataframe(table, hide_index=True, height=240 if len(rows) > 6 else "auto")

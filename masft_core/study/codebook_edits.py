"""Changing the project's codebook, and what its page shows beside the definitions. Every change is a new version."""

from collections.abc import Callable, Mapping
from typing import TypedDict

from masft_core.access import policy
from masft_core.access.selection import Selection
from masft_core.codebook import Codebook, Mode, editing, parse_codebook, plain_words
from masft_core.codebook.editing import CodebookDifference
from masft_core.codebook.taxonomy import OPEN_ID_PREFIX
from masft_core.dataframes import records_of
from masft_core.errors import MasftError
from masft_core.formats.files.decoding import Decoder
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import codebooks, history, remarks

MAX_EXAMPLES = 5


class ModeExample(TypedDict):
    trace_id: str
    name: str
    label_id: str
    annotator: str
    start_turn: int | None
    agent: str | None
    quote: str | None
    note: str


@operation(lead=True)
def add_mode(ctx: Context, name: str, definition: str, category: str = "", code: str = "", failure: bool = True) -> str:
    """Adds a mode or, without a category, an own code, which need not be a `failure`. Returns its id."""

    def change(codebook: Codebook) -> Codebook:
        if not category:
            return editing.add_own(codebook, name, definition, failure=failure)
        mode_id, new_code = plain_words(name).replace(" ", "-"), code or editing.next_code(codebook, category)
        return editing.add(codebook, Mode(mode_id, new_code, name, category, definition.strip()))

    return _revise(ctx, change).entries[-1].id


@operation(lead=True)
def edit_mode(
    ctx: Context, mode_id: str, changes: Mapping[str, str | bool], why: str = "", new_category: str = ""
) -> None:
    """Rename, redefine, move or write a memo. `changes` is by field of `Mode`. `new_category` names one to move to."""

    def change(codebook: Codebook) -> Codebook:
        if not new_category:
            return editing.edit(codebook, mode_id, changes)
        codebook = editing.add_category(codebook, new_category)
        return editing.edit(codebook, mode_id, {**changes, "category": codebook.categories[-1].code})

    _revise(ctx, change, why)


@operation(lead=True)
def word_question(ctx: Context, name: str, question: str, failure: bool | None, dry_run: bool = False) -> Mode:
    """Adds an own code with the question as its definition, or rewords the one of that name."""

    def change(codebook: Codebook) -> Codebook:
        known = codebook.named(name)
        if known.id not in codebook.by_id:
            return editing.add_own(codebook, name, question, failure=bool(failure))
        if known.category and not known.id.startswith(OPEN_ID_PREFIX):
            raise MasftError(
                f"{known.title} is a mode of the taxonomy, and a question would replace its definition. Choose "
                "another name, or run the judge on that mode."
            )
        flag = {} if failure is None else {"failure": failure}
        return editing.edit(codebook, known.id, {"definition": question, **flag})

    return (change(ctx.codebook) if dry_run else _revise(ctx, change)).named(name)


@operation(lead=True)
def merge_modes(ctx: Context, mode_id: str, into_id: str, why: str = "") -> None:
    _revise(ctx, lambda codebook: editing.merge(codebook, mode_id, into_id), why)


@operation(lead=True)
def retire_mode(ctx: Context, mode_id: str, why: str = "") -> None:
    _revise(ctx, lambda codebook: editing.retire(codebook, mode_id), why)


@operation(lead=True)
def restore_mode(ctx: Context, mode_id: str) -> None:
    _revise(ctx, lambda codebook: editing.restore(codebook, mode_id))


@operation(lead=True)
def import_codebook(ctx: Context, content: bytes, file_name: str, dry_run: bool = False) -> list[CodebookDifference]:
    """Makes a file the project's codebook, and says what that changes."""
    incoming = parse_codebook(Decoder().text(content, []), file_name)
    found = editing.differences(ctx.codebook, editing.adopt(ctx.codebook, incoming))
    if not dry_run:
        _revise(ctx, lambda codebook: editing.adopt(codebook, incoming), f"Imported {file_name}")
    return found


@operation()
def list_versions(ctx: Context) -> list[codebooks.Version]:
    """Oldest first."""
    return codebooks.versions(ctx.store.labels)


@operation()
def get_version(ctx: Context, number: int) -> Codebook:
    return codebooks.version(ctx.store.labels, number)


@operation()
def mode_examples(ctx: Context, mode_id: str) -> tuple[list[ModeExample], int]:
    """The latest passages labelled with a mode in finished adjudications, and how many the actor may see in all.

    An own code has seldom been adjudicated, so it shows the actor's own labels, or everyone's to a lead.
    """
    mode = ctx.codebook.current(mode_id)
    if mode.category:
        selection = Selection(source="adjudicated")
    else:
        selection = Selection(annotator=None if ctx.actor.sees_all else ctx.actor.name)
    labelset = load_labelset(ctx, selection, [mode.id])
    labels = labelset.labels
    if mode.category:
        labels = labels[labels["status"] == "finished"]
    shown = labels.assign(placed=labels["quote"].notna()).sort_values(["placed", "updated_at"], ascending=False)
    shown = shown.head(MAX_EXAMPLES).join(labelset.traces.set_index("trace_id")["name"], on="trace_id")
    return records_of(shown[list(ModeExample.__annotations__)]), len(labels)


@operation(lead=True)
def open_flags(ctx: Context) -> list[remarks.Flag]:
    """Definitions that need work. A flag tells of a trace's labels, so it is hidden wherever they are."""
    view = policy.visibility_of(ctx)
    return [
        {**flag, "mode_id": ctx.codebook.current(flag["mode_id"]).id}
        for flag in remarks.unresolved_flags(ctx.store.labels)
        if view.may_reveal(flag["trace_key"])
    ]


@operation(lead=True)
def resolve_flag(ctx: Context, flag_id: str) -> None:
    with ctx.store.labels.transaction() as tx:
        remarks.resolve_flag(tx, flag_id)
        history.record(tx, ctx.actor.name, "resolve_flag", {"flag_id": flag_id})


def _revise(ctx: Context, change: Callable[[Codebook], Codebook], why: str = "") -> Codebook:
    with ctx.store.labels.transaction() as tx:
        old = codebooks.latest(tx)
        new = change(old)
        if new == old:
            return old
        summary = " ".join(why.split()) or _summary(editing.differences(old, new))
        stored = codebooks.add_version(tx, new, ctx.actor.name, summary)
        history.record(tx, ctx.actor.name, "revise_codebook", {"version": stored.version, "summary": summary})
    return stored


def _summary(found: list[CodebookDifference]) -> str:
    if not found:
        return "Changed earlier names or the order of modes"
    return f"{found[0].subject}: {', '.join(difference.change.replace('_', '-') for difference in found)}"

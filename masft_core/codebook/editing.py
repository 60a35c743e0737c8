"""Changes to a codebook. Each returns a new one in which every earlier mode id can still be read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import count
from typing import Any

from masft_core.codebook.taxonomy import Category, Codebook, Mode, plain_words
from masft_core.errors import MasftError, NotFoundError

EDITABLE = ("code", "name", "category", "definition", "distinguish", "example", "counter_example", "memo", "failure")
_RESERVED = frozenset(
    {"all", "name", "system", "annotator", "source", "round", "trace id", "review id", "has spans", "finished at"}
)
"""A mode's code heads a column beside these in tables, and “all” stands for the pooled figure in reports."""


@dataclass(frozen=True)
class CodebookDifference:
    subject: str
    """The title of the mode or category."""
    change: str
    """`added`, `merged`, `retired`, `restored`, `removed`, or the name of the field that changed."""
    before: str = ""
    after: str = ""


def next_code(codebook: Codebook, category: str) -> str:
    """The first unused code that continues a category's numbering."""
    codes = [mode.code for mode in codebook.modes if mode.category == category]
    numbered = re.fullmatch(r"(.*?)(\d+)", codes[-1]) if codes else None
    stem, number = (numbered[1], int(numbered[2])) if numbered else (f"{category}.", 0)
    taken = {plain_words(name) for mode in codebook.entries for name in (mode.code, *mode.aliases)}
    while plain_words(code := f"{stem}{number + 1}") in taken:
        number += 1
    return code


def add(codebook: Codebook, mode: Mode) -> Codebook:
    """Adds a mode or an own code, under an unused id."""
    mode = replace(mode, id=_unused_id(mode.id, set(codebook.by_id)), code=mode.code.strip(), name=mode.name.strip())
    _check(codebook, mode)
    return replace(codebook, entries=(*codebook.entries, mode))


def add_own(codebook: Codebook, name: str, definition: str, *, failure: bool) -> Codebook:
    """A retired code's name starts a new code, as it does when it is typed while tagging."""
    new = codebook.named(name := " ".join(name.split()))
    if new.id in codebook.by_id:
        raise MasftError(f"{new.title} already has that name. If they are the same thing, use it.")
    return add(codebook, replace(new, name=name, definition=definition.strip(), failure=failure))


def add_category(codebook: Codebook, name: str) -> Codebook:
    """It comes last, under the first free code of C1, C2 and so on, from its place."""
    if not plain_words(name) or any(plain_words(name) == plain_words(known.name) for known in codebook.categories):
        raise MasftError("A new category needs a name that no other has.")
    taken = {plain_words(each.code) for group in (codebook.categories, codebook.entries) for each in group}
    code = next(f"C{n}" for n in count(len(codebook.categories) + 1) if f"c{n}" not in taken)
    return replace(codebook, categories=(*codebook.categories, Category(code, " ".join(name.split()))))


def edit(codebook: Codebook, mode_id: str, changes: Mapping[str, str | bool]) -> Codebook:
    """Renames, redefines or moves a mode. An own code that gets a category is numbered in it."""
    old = _in_use(codebook, mode_id)
    if unknown := changes.keys() - EDITABLE:
        raise MasftError(f"A mode's “{min(unknown)}” cannot be edited. These can: {', '.join(EDITABLE)}.")
    values: dict[str, Any] = {key: bool(new) if key == "failure" else str(new).strip() for key, new in changes.items()}
    if values.get("category") and not old.category and not values.get("code"):
        values["code"] = next_code(codebook, values["category"])
    new = _with_earlier_names(replace(old, **values), old)
    if new.category and values.get("failure") is False:
        raise MasftError(f"{new.title} is in a category of failures, so it counts as one.")
    if old.category and not new.category:
        raise MasftError(f"{old.title} needs a category. To stop using it, retire it.")
    _check(codebook, new, check_name=plain_words(new.name) != plain_words(old.name))
    return _put(codebook, new)


def merge(codebook: Codebook, mode_id: str, into_id: str) -> Codebook:
    mode, target = _in_use(codebook, mode_id), _in_use(codebook, into_id)
    if mode.id == target.id:
        raise MasftError(f"{mode.title} cannot be merged into itself.")
    if mode.category and not target.category:
        raise MasftError(f"Give {target.name} a category before merging a mode into it.")
    return _put(codebook, replace(mode, merged_into=target.id))


def retire(codebook: Codebook, mode_id: str) -> Codebook:
    mode = _in_use(codebook, mode_id)
    if codebook.categorised == (mode,):
        raise MasftError(f"{mode.title} is the last mode in use. Add another before retiring it.")
    return _put(codebook, replace(mode, retired=True))


def restore(codebook: Codebook, mode_id: str) -> Codebook:
    """Undoes a merge or a retirement. A mode whose category is gone comes back as an own code."""
    mode = _entry(codebook, mode_id)
    category = mode.category if any(mode.category == known.code for known in codebook.categories) else ""
    mode = replace(mode, retired=False, merged_into="", category=category)
    # An own code may have taken its name meanwhile, and can be merged into it only once it is back.
    _check(codebook, mode, check_name=_namesake(codebook, mode) not in codebook.own_codes)
    return _put(codebook, mode)


def adopt(codebook: Codebook, incoming: Codebook) -> Codebook:
    """The codebook of a file, plus what labels may still refer to: modes that it lacks are retired, own codes stay."""
    ids = _counterparts(codebook, incoming)
    taken = set(codebook.by_id)
    for mode in incoming.entries:
        if plain_words(mode.code) in _RESERVED:
            raise MasftError(f"“{mode.code}” cannot be a code: tables and reports use that word.")
        if mode.id not in ids:
            ids[mode.id] = _unused_id(mode.id, taken)
            taken.add(ids[mode.id])
    entries = []
    for mode in incoming.entries:
        mode = replace(mode, id=ids[mode.id], merged_into=ids.get(mode.merged_into, ""))
        old = codebook.by_id.get(mode.id)
        entries.append(_with_earlier_names(replace(mode, memo=mode.memo or old.memo), old) if old else mode)
    codes = {entry.code for entry in entries} | {category.code for category in incoming.categories}
    for mode in codebook.entries:
        if mode.id not in ids.values():
            # Exports and charts name a label's mode by its code, so one code must never mean two things.
            code = mode.code
            while code in codes:
                code = f"{code} ({codebook.title})"
            codes.add(code)
            entries.append(replace(mode, code=code, retired=mode.retired or (bool(mode.category) and mode.in_use)))
    numberings = {
        name: {number: ids.get(mode_id, mode_id) for number, mode_id in table.items()}
        for name, table in incoming.numberings.items()
    }
    numberings = codebook.numberings | numberings
    return replace(incoming, version=codebook.version, entries=tuple(entries), numberings=numberings)


def differences(old: Codebook, new: Codebook) -> list[CodebookDifference]:
    found = [
        CodebookDifference("Codebook", name, _text(getattr(old, name)), _text(getattr(new, name)))
        for name in ("name", "citation", "stages")
        if getattr(old, name) != getattr(new, name)
    ]
    before, after = ({category.code: category for category in book.categories} for book in (old, new))
    for code, category in (before | after).items():
        title = f"{code} {category.name}"
        if code in before and code in after:
            found += _changed_fields(title, before[code], category)
        else:
            found.append(CodebookDifference(title, "added" if code in after else "removed"))
    for mode in new.entries:
        found += _mode_differences(old.by_id.get(mode.id), mode, new)
    return found + [CodebookDifference(mode.title, "removed") for mode in old.entries if mode.id not in new.by_id]


def _mode_differences(old: Mode | None, new: Mode, codebook: Codebook) -> list[CodebookDifference]:
    found = [] if old else [CodebookDifference(new.title, "added", after=new.definition)]
    old = old or replace(new, retired=False, merged_into="")
    if new.merged_into and new.merged_into != old.merged_into:
        found.append(CodebookDifference(new.title, "merged", after=codebook.by_id[new.merged_into].title))
    elif new.in_use != old.in_use:
        found.append(CodebookDifference(new.title, "restored" if new.in_use else "retired"))
    return found + _changed_fields(new.title, old, new)


def _changed_fields(subject: str, old: Mode | Category, new: Mode | Category) -> list[CodebookDifference]:
    names = [field.name for field in fields(new) if field.name not in ("retired", "merged_into", "aliases")]
    return [
        CodebookDifference(subject, name, _text(getattr(old, name)), _text(getattr(new, name)))
        for name in names
        if getattr(old, name) != getattr(new, name)
    ]


def _text(value: object) -> str:
    return "; ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


def _counterparts(codebook: Codebook, incoming: Codebook) -> dict[str, str]:
    """The project's id for each incoming mode that it already has.

    A file may leave ids out, and they then follow from the codes. Two taxonomies can share a code and mean different
    things, so a name says more than such an id, and the id alone counts only within one taxonomy.
    """
    same_taxonomy = plain_words(codebook.name) == plain_words(incoming.name)

    def names(mode: Mode) -> set[str]:
        return {plain_words(name) for name in (mode.name, *mode.aliases)}

    def named_alike(a: Mode, b: Mode) -> bool:
        return plain_words(a.name) in names(b) or plain_words(b.name) in names(a)

    rules = (
        lambda a, b: (
            a.id == b.id and (named_alike(a, b) or (same_taxonomy and plain_words(a.id) != plain_words(a.code)))
        ),
        lambda a, b: plain_words(a.name) == plain_words(b.name),
        lambda a, b: a.id == b.id and same_taxonomy,
    )
    ids: dict[str, str] = {}
    for is_same in rules:
        for mode in incoming.entries:
            for known in codebook.entries:
                if mode.id not in ids and is_same(mode, known) and known.id not in ids.values():
                    ids[mode.id] = known.id
    return ids


def _with_earlier_names(new: Mode, old: Mode) -> Mode:
    current = {plain_words(new.name), plain_words(new.code)}
    dropped = [name for name in (old.name, old.code) if plain_words(name) not in current]
    return replace(new, aliases=tuple(dict.fromkeys((*new.aliases, *old.aliases, *dropped))))


def _unused_id(wanted: str, taken: set[str]) -> str:
    mode_id, number = wanted, 1
    while mode_id in taken:
        number += 1
        mode_id = f"{wanted}-{number}"
    return mode_id


def _namesake(codebook: Codebook, mode: Mode) -> Mode | None:
    others = (other for other in codebook.entries if other.in_use and other.id != mode.id)
    return next((other for other in others if plain_words(other.name) == plain_words(mode.name)), None)


def _check(codebook: Codebook, mode: Mode, check_name: bool = True) -> None:
    code, name = plain_words(mode.code), plain_words(mode.name)
    if not code or not name:
        raise MasftError("A mode needs a code and a name, each with a letter or a digit in it.")
    if code in _RESERVED or any(code == plain_words(category.code) for category in codebook.categories):
        raise MasftError(f"“{mode.code}” cannot be a mode's code: a category or a table uses that word.")
    if mode.category and all(mode.category != category.code for category in codebook.categories):
        raise NotFoundError(f"The codebook has no category “{mode.category}”.")
    if check_name and (namesake := _namesake(codebook, mode)):
        raise MasftError(f"{namesake.title} already has that name. If they are the same thing, merge them.")
    for other in codebook.entries:
        if other.id != mode.id and code == plain_words(other.code):
            state = "" if other.in_use else ", which is out of use but keeps its labels"
            raise MasftError(f"The code {other.code} belongs to “{other.name}”{state}.")


def _entry(codebook: Codebook, mode_id: str) -> Mode:
    if mode_id not in codebook.by_id:
        raise NotFoundError(f"The codebook has no mode with the id “{mode_id}”.")
    return codebook.by_id[mode_id]


def _in_use(codebook: Codebook, mode_id: str) -> Mode:
    mode = _entry(codebook, mode_id)
    if not mode.in_use:
        raise MasftError(f"{mode.title} is {'merged' if mode.merged_into else 'retired'}. Restore it first.")
    return mode


def _put(codebook: Codebook, mode: Mode) -> Codebook:
    return replace(codebook, entries=tuple(mode if entry.id == mode.id else entry for entry in codebook.entries))

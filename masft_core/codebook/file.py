"""The codebook as a TOML file."""

import tomllib
from collections import Counter
from dataclasses import MISSING, asdict, fields
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import tomli_w

from masft_core.codebook.taxonomy import Category, Codebook, Mode, plain_words
from masft_core.errors import MasftError

CodebookItem = TypeVar("CodebookItem", Category, Mode)


@cache
def default_codebook() -> Codebook:
    """The MASFT taxonomy, with which every project starts."""
    return parse_codebook(files("masft_core.codebook").joinpath("masft.toml").read_text("utf-8"), "masft.toml")


def parse_codebook(text: str, file_name: str) -> Codebook:
    try:
        data = tomllib.loads(text.removeprefix("\ufeff"))
        codebook = _build(data)
        _check(codebook)
    except (tomllib.TOMLDecodeError, MasftError) as error:
        raise MasftError(f"{file_name} is not a valid codebook: {error}") from error
    return codebook


def dump_codebook(codebook: Codebook) -> str:
    def filled(entry: Category | Mode) -> dict[str, Any]:
        return {key: value for key, value in asdict(entry).items() if value or isinstance(value, float)}

    data = {
        "name": codebook.name,
        "version": codebook.version,
        "citation": codebook.citation,
        "stages": codebook.stages,
        "category": [filled(category) for category in codebook.categories],
        "mode": [filled(mode) for mode in codebook.entries],
        "numberings": codebook.numberings,
    }
    return tomli_w.dumps(data, multiline_strings=True)


def _build(data: dict[str, Any]) -> Codebook:
    numberings = data.get("numberings", {})
    if not isinstance(numberings, dict) or not all(isinstance(table, dict) for table in numberings.values()):
        raise MasftError("“numberings” must hold tables.")
    if not isinstance(version := data.get("version", 1), int):
        raise MasftError("“version” must be a whole number.")
    modes = [{"id": plain_words(str(mode.get("code", ""))).replace(" ", "-"), **mode} for mode in _tables(data, "mode")]
    return Codebook(
        name=_value("name", data.get("name", "Codebook"), ""),
        version=version,
        citation=_value("citation", data.get("citation", ""), ""),
        stages=_value("stages", data.get("stages", []), ()),
        categories=tuple(_entry(Category, table) for table in _tables(data, "category")),
        entries=tuple(_entry(Mode, table) for table in modes),
        numberings=numberings,
    )


def _tables(data: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = data.get(key)
    if not tables or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise MasftError(f"it needs at least one [[{key}]] table.")
    return tables


def _entry(kind: type[CodebookItem], table: dict[str, Any]) -> CodebookItem:
    defaults = {field.name: field.default for field in fields(kind)}
    where = f"{kind.__name__.lower()} “{table.get('code') or table.get('name') or '?'}”"
    if unknown := table.keys() - defaults.keys():
        raise MasftError(f"{where} has the unknown key “{min(unknown)}”. Known keys: {', '.join(defaults)}.")
    for key in ("code", "name"):
        if not str(table.get(key, "")).strip():
            raise MasftError(f"{where} has no “{key}”.")
    return kind(**{key: _value(f"{key} of {where}", value, defaults[key]) for key, value in table.items()})


def _value(what: str, value: Any, default: Any) -> Any:
    """The value, if it has the type that the field's default implies."""
    if isinstance(default, tuple):
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return tuple(value)
        raise MasftError(f"{what} must be a list of texts.")
    if default is None:
        if isinstance(value, int | float) and 0 <= value <= 1:
            return float(value)
        raise MasftError(f"{what} must be a number from 0 to 1.")
    expected = str if default is MISSING else type(default)
    if not isinstance(value, expected):
        raise MasftError(f"{what} must be {'text' if expected is str else 'true or false'}.")
    return value


def _check(codebook: Codebook) -> None:
    category_codes = [category.code for category in codebook.categories]
    in_use = [mode for mode in codebook.entries if mode.in_use]
    for what, values in (
        ("category code", category_codes),
        ("mode id", [mode.id for mode in codebook.entries]),
        ("code", [mode.code for mode in in_use] + category_codes),
    ):
        if repeated := [value for value, count in Counter(values).items() if count > 1]:
            raise MasftError(f"the {what} “{repeated[0]}” is used twice.")
    for mode in codebook.entries:
        if len(mode.id.split()) != 1:
            raise MasftError(f"the id of {mode.code} must be one word.")
        if mode.in_use and mode.category and mode.category not in category_codes:
            raise MasftError(f"{mode.code} is in the category “{mode.category}”, which the file does not define.")
        seen, target = {mode.id}, mode.merged_into
        while target:
            if target in seen or target not in codebook.by_id:
                raise MasftError(f"{mode.code} is merged into “{target}”, which is missing or leads back to it.")
            seen.add(target)
            target = codebook.by_id[target].merged_into
    if not codebook.categorised:
        raise MasftError("no mode in use has a category.")

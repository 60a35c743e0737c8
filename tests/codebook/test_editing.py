import pytest

from masft_core.codebook import Mode, default_codebook, dump_codebook, editing, open_code, parse_codebook
from masft_core.errors import MasftError

BOOK = default_codebook()
REPETITION, RESET = BOOK.find("FM-1.3").id, BOOK.find("FM-2.1").id


def taxonomy(name, *modes):
    tables = "".join(f'[[mode]]\ncode = "{code}"\nname = "{title}"\ncategory = "T"\n' for code, title in modes)
    return parse_codebook(f'name = "{name}"\n[[category]]\ncode = "T"\nname = "Tools"\n{tables}', "other.toml")


def survives_its_file(codebook):
    return parse_codebook(dump_codebook(codebook), "codebook.toml") == codebook


def changes(old, new):
    return [(difference.subject, difference.change) for difference in editing.differences(old, new)]


def test_a_renamed_mode_still_answers_to_its_old_name_and_code():
    book = editing.edit(BOOK, REPETITION, {"name": " Looping ", "code": "FM-1.9"})
    assert {book.find(text).id for text in ("Step repetition", "FM-1.3", "looping", "1.9")} == {REPETITION}
    assert changes(BOOK, book) == [("FM-1.9 Looping", "code"), ("FM-1.9 Looping", "name")]
    assert survives_its_file(book)


def test_redefining_changes_nothing_else():
    book = editing.edit(BOOK, REPETITION, {"definition": "Twice is once too often."})
    assert editing.differences(BOOK, book) == [
        editing.CodebookDifference(
            "FM-1.3 Step repetition", "definition", BOOK.by_id[REPETITION].definition, "Twice is once too often."
        )
    ]


def test_merges_chain_and_can_be_undone():
    loss = BOOK.find("FM-1.4").id
    book = editing.merge(editing.merge(BOOK, RESET, loss), loss, REPETITION)
    assert book.current(RESET).id == book.find("Conversation reset").id == REPETITION
    assert len(book.modes) == 12
    assert editing.restore(editing.restore(book, loss), RESET) == BOOK


def test_a_category_keeps_the_id_that_labels_hold():
    code = open_code("Invented tool")
    with_code = editing.add(BOOK, code)
    book = editing.edit(with_code, code.id, {"category": "FC2"})
    assert book.current(code.id).title == "FM-2.7 Invented tool"
    assert not book.own_codes
    assert changes(with_code, book) == [("FM-2.7 Invented tool", "code"), ("FM-2.7 Invented tool", "category")]


def test_a_retired_code_is_never_offered_again():
    assert editing.next_code(editing.retire(BOOK, BOOK.find("FM-3.3").id), "FC3") == "FM-3.4"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: editing.edit(BOOK, REPETITION, {"name": "conversation  RESET"}), "already has that name"),
        (lambda: editing.edit(BOOK, REPETITION, {"code": "FM-2.1"}), "belongs to"),
        (lambda: editing.edit(editing.retire(BOOK, RESET), REPETITION, {"code": "FM-2.1"}), "keeps its labels"),
        (lambda: editing.edit(BOOK, REPETITION, {"code": "all"}), "cannot be a mode's code"),
        (lambda: editing.edit(BOOK, REPETITION, {"code": "FC2"}), "cannot be a mode's code"),
        (lambda: editing.edit(BOOK, REPETITION, {"name": " "}), "needs a code and a name"),
        (lambda: editing.edit(BOOK, REPETITION, {"category": ""}), "needs a category"),
        (lambda: editing.edit(BOOK, REPETITION, {"id": "other"}), "cannot be edited"),
        (lambda: editing.add(BOOK, Mode("new", "N-1", "New", "FC9")), "no category"),
        (lambda: editing.merge(BOOK, RESET, RESET), "into itself"),
        (lambda: editing.merge(editing.merge(BOOK, RESET, REPETITION), REPETITION, RESET), "Restore it first"),
        (lambda: editing.merge(editing.add(BOOK, open_code("Odd")), RESET, "open:odd"), "a category before"),
        (lambda: editing.retire(taxonomy("One", ("T1", "Only")), "t1"), "last mode"),
        (lambda: editing.adopt(BOOK, taxonomy("Other", ("system", "System fault"))), "cannot be a code"),
    ],
)
def test_a_change_that_would_confuse_labels_is_refused(change, cause):
    with pytest.raises(MasftError, match=cause):
        change()


def test_another_taxonomy_retires_what_it_lacks_and_keeps_open_codes():
    before = editing.add(BOOK, open_code("Odd"))
    book = editing.adopt(before, taxonomy("Tools", ("FM-1.1", "Wrong tool"), ("T2", "Step repetition")))
    assert [mode.title for mode in book.categorised] == ["FM-1.1 Wrong tool", "T2 Step repetition"]
    assert book.current(REPETITION).code == "T2"
    assert book.current("disobey-task").retired
    assert [mode.name for mode in book.own_codes] == ["Odd"]
    assert before.by_id.keys() < book.by_id.keys()
    assert len({mode.code for mode in book.entries}) == len(book.entries)
    assert survives_its_file(book)
    assert [mode.title for mode in editing.adopt(book, BOOK).categorised] == [mode.title for mode in BOOK.modes]


def test_modes_are_matched_by_name_never_by_number():
    first = taxonomy("First", ("T1", "Wrong tool"), ("T2", "Wrong argument"))
    renumbered = editing.adopt(first, taxonomy("First", ("T1", "Wrong argument"), ("T2", "Wrong tool")))
    assert renumbered.current("t1").title == "T2 Wrong tool"
    unrelated = editing.adopt(first, taxonomy("Second", ("T1", "Timeout")))
    assert unrelated.current("t1").name == "Wrong tool"
    assert unrelated.current("t1").retired


def test_importing_the_exported_file_changes_nothing():
    book = editing.add(editing.merge(BOOK, RESET, REPETITION), open_code("Odd"))
    assert editing.adopt(book, parse_codebook(dump_codebook(book), "codebook.toml")) == book

from masft_core.text.plurals import agree, count


def test_a_noun_agrees_with_its_number():
    assert [count(n, "trace") for n in (0, 1, 1200)] == ["0 traces", "1 trace", "1,200 traces"]


def test_every_choice_in_a_template_agrees():
    template = "{n} {row holds|rows hold} nothing and {was|were} left out"
    assert agree(template, 1) == "1 row holds nothing and was left out"
    assert agree(template, 1200) == "1,200 rows hold nothing and were left out"


def test_a_quoted_name_is_not_read_as_a_template():
    assert agree("{n} {row is|rows are} by “{n} {a|b}”", 2) == "2 rows are by “{n} {a|b}”"

from scripts.write_server_types import PATH, declarations


def test_the_review_pages_types_are_those_of_the_server():
    assert PATH.read_text("utf-8") == declarations(), "Run python -m scripts.write_server_types"

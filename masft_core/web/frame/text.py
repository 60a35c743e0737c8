"""Text from traces and people, made safe for the places where Streamlit reads Markdown."""

import re

_FLAG = re.compile(r" \(`?--[^)]*\)| with `--[\w-]+`| To confirm it: --map .*| `masft formats` lists them\.")
_TABS = {"with `masft import-labels`": "on the Labels tab", "with `masft import`": "on the Traces tab"}


def plain(text: str) -> str:
    """One line that shows as it is written: no image, link, formula, colour or emoji code."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(str(text).split()))
    # Streamlit finds emoji and icon codes after the escapes are gone, so an invisible character must break them.
    return re.sub(r"\\:(?=[\w\\]\S*\\:)", "\\\\:\u2060", escaped)


def for_import_page(message: str) -> str:
    """An import's message without its advice for the command. The page has a control for each flag."""
    for command, tab in _TABS.items():
        message = message.replace(command, tab)
    return _FLAG.sub("", message)

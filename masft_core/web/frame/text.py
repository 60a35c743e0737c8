"""Text from traces and people, made safe for the places where Streamlit reads Markdown."""

import re

_FLAG = re.compile(r" \(`?--[^)]*\)| with `--[\w-]+`| To confirm it: --map .*| `masft formats` lists them\.")
_CONTROLS = {
    "with `masft import-labels`": "on the Labels tab",
    "with `masft import`": "on the Traces tab",
    "to `masft import`": "to the Traces tab",
    "with `masft export study`": "on the Export page",
    "with `masft round`": "on the Rounds page",
    "(`masft reread`)": "(on the Re-read tab of its Import page)",
    "`masft reread`": "The Re-read tab",
    "--answer-tokens": "“Longest answer”, under Settings",
}


def plain(text: str) -> str:
    """One line that shows as it is written: no image, link, formula, colour or emoji code."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(str(text).split()))
    # Streamlit finds emoji and icon codes after the escapes are gone, so an invisible character must break them.
    return re.sub(r"\\:(?=[\w\\]\S*\\:)", "\\\\:\u2060", escaped)


def for_page(message: str) -> str:
    """A message that commands print too, with the page's controls in place of commands and flags."""
    for command, control in _CONTROLS.items():
        message = message.replace(command, control)
    return _FLAG.sub("", message)

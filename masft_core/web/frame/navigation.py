"""The pages, and who is offered which."""

import streamlit as st

from masft_core.web.compat import Page
from masft_core.web.frame import shell
from masft_core.web.http import host

# Name (of the file and in the address) and icon.
SECTIONS = {
    "": [
        ("home", "home"),
        ("traces", "list"),
        ("review", "ink_highlighter"),
        ("ask", "smart_toy"),
        ("import", "upload"),
        ("export", "download"),
    ],
    "Explore": [
        ("distribution", "bar_chart"),
        ("cooccurrence", "grid_on"),
        ("systems", "lan"),
        ("compare", "compare_arrows"),
        ("interaction", "hub"),
    ],
    "Study": [
        ("rounds", "assignment"),
        ("agreement", "handshake"),
        ("adjudication", "gavel"),
        ("codebook", "menu_book"),
        ("team", "group"),
    ],
}
TITLES = {"cooccurrence": "Co-occurrence"}
# These also refuse anyone else who opens them by address.
FOR_LEADS = {"import", "adjudication", "team"}


def pages() -> dict[str, list[Page]]:
    hidden = set() if shell.session().actor.lead else set(FOR_LEADS)
    if not host.current().needs_sign_in:
        hidden.add("team")
    return {
        section: [
            st.Page(
                f"pages/{name}.py",
                title=TITLES.get(name, name.capitalize()),
                icon=f":material/{icon}:",
                url_path=name,
                default=name == "home",
                visibility="hidden" if name in hidden else "visible",
            )
            for name, icon in entries
        ]
        for section, entries in SECTIONS.items()
    }

"""The choice of what to mask, and the preview of it, for every page that makes something for others."""

import streamlit as st

from masft_core.masking.masker import Masker
from masft_core.masking.options import NO_MASKING, SECRETS, Masking

_CHOICES = {"secrets": "Mask secrets", "emails": "Mask secrets and emails", "nothing": "Mask nothing"}
_MOST_PREVIEWED = 2_000


def choose_masking(key: str, default: Masking = SECRETS) -> Masking:
    """Two fields, which fit in a row. Raises `MasftError` for a faulty pattern."""
    start = "emails" if default.emails else "secrets" if default.secrets else "nothing"
    st.session_state.setdefault(f"{key}_mask", start)
    st.session_state.setdefault(f"{key}_mask_pattern", "|".join(default.patterns))
    choice = st.selectbox(
        "Masking",
        _CHOICES,
        format_func=_CHOICES.__getitem__,
        key=f"{key}_mask",
        persist_state="session",
        width=230,
        help="Secrets are keys, tokens, private keys and passwords. The project itself keeps the exact text.",
    )
    if choice == "nothing":
        return NO_MASKING
    pattern = st.text_input(
        "Also mask",
        placeholder="A regular expression",
        key=f"{key}_mask_pattern",
        persist_state="session",
        width=230,
        help=r"Such as `\+\d{9,}` for phone numbers. Put `|` between several.",
    )
    return Masking(emails=choice == "emails", patterns=(pattern,) if pattern else ())


def show_preview(masker: Masker) -> None:
    rows = masker.preview()
    shown = [
        {"What": row.kind.capitalize(), "Text": row.value, "Is": "masked" if row.is_masked else "left as it is"}
        for row in rows[:_MOST_PREVIEWED]
    ]
    if shown:
        st.dataframe(shown, hide_index=True)
    if len(rows) > len(shown):
        st.caption(f"These are the first {len(shown):,} of {len(rows):,}.")

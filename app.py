"""The Streamlit entry: `streamlit run app.py`."""

import streamlit as st

from masft_core.web import navigation, server, shell


def main() -> None:
    with shell.refusals():
        shell.begin_page()
        st.navigation(navigation.pages(), position="top").run()


app = st.App(
    main,
    routes=server.ROUTES,
    middleware=server.MIDDLEWARE,
    lifespan=server.lifespan,
    on_script_error=shell.show_error,
)

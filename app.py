"""The Streamlit entry: `streamlit run app.py`."""

import streamlit as st

from masft_core.web.frame import jobs, navigation, shell, url_state
from masft_core.web.http import server


def main() -> None:
    with shell.refusals():
        shell.begin_page()
        page = st.navigation(navigation.pages(), position="top")
        url_state.enter(page.url_path)
        jobs.corner(shell.session(), page.url_path)
        page.run()
        url_state.leave()


app = st.App(
    main,
    routes=server.ROUTES,
    middleware=server.MIDDLEWARE,
    lifespan=server.lifespan,
    on_script_error=shell.show_error,
)

"""The Live tab of the Import page."""

import streamlit as st

from masft_core.importing.live import receiving
from masft_core.importing.live.collecting import QUIET_SECONDS, live_state
from masft_core.text.plurals import agree
from masft_core.web.frame import shell
from masft_core.web.http import host

_PYTHON = """\
# pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
"""


def draw() -> None:
    server, session = host.current(), shell.session()
    st.markdown("A system that exports OpenTelemetry over HTTP can send its runs here. Start it with:")
    lines = [f"export OTEL_EXPORTER_OTLP_ENDPOINT={server.url}"]
    place = st.empty()
    if server.needs_sign_in:
        with st.container(horizontal=True, vertical_alignment="center"):
            token = session.call(receiving.set_token) if st.button("Make a new token", icon=":material/key:") else ""
            if st.button("End the token", type="tertiary"):
                session.call(receiving.set_token, True)
            if token:
                st.caption("Copy it now: it is shown only once. It can send traces, and do nothing else.")
            elif session.call(receiving.has_token):
                st.caption("There is a token. A new one ends it.")
            else:
                st.caption("This server takes traces only with a token, and has none.")
        lines.append(f"export {receiving.token_variable(token or 'TOKEN')}")
    place.code("\n".join(lines), "bash")
    st.caption(
        f"A run appears a few seconds after its root span, or after {QUIET_SECONDS:.0f} seconds without a span. "
        "Turn on content capture in the instrumentation, or the turns will have no text."
    )
    _counts()
    with st.expander("If your program has no exporter yet"):
        st.code(_PYTHON, "python")
        st.caption("Then turn on your framework's instrumentation: GenAI, OpenInference or Traceloop.")


@st.fragment(run_every=2)
def _counts() -> None:
    state = shell.session().call(live_state)
    with st.container(horizontal=True):
        st.metric("Traces received", f"{state.traces:,}", border=True)
        st.metric("Still arriving", f"{state.waiting:,}", border=True)
        why = "Their spans show no model call, tool call or agent. They wait a day for more."
        st.metric("Without an agent's work", f"{state.without_work:,}", border=True, help=why)
    if state.held_back:
        lacking = agree("{n} {trace lacks its|traces lack their} late spans", state.held_back)
        st.warning(f"{lacking}, which would take away a tagged passage. **Preview** on the Re-read tab names it.")

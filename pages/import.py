"""Bringing traces and labels in."""

from masft_core.web.frame import shell, url_state
from masft_core.web.views.importing import label_upload, live_setup, reread, scan, trace_upload

shell.page_header("Import", "Drop in the files as they were saved. The format is detected, and nothing is added twice.")
shell.require_lead()
shell.demo_banner()
traces, labels, scanning, live, again = url_state.tabs(["Traces", "Labels", "Scan", "Live", reread.TAB])
with traces:
    trace_upload.draw()
with labels:
    label_upload.draw()
if scanning.open:
    with scanning:
        scan.draw()
if live.open:
    with live:
        live_setup.draw()
if again.open:
    with again:
        reread.draw()

"""Home."""

from masft_core.web import shell

shell.page_header("MASFT Workbench")
shell.require_traces()

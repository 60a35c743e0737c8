from masft_core.web import shell

shell.page_header("Import")

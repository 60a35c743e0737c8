"""`masft mcp`: a Model Context Protocol server, by which a coding agent reads traces and hands in reviews."""

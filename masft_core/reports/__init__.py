"""The reports of `masft stats` and the pages. Each keeps its query, statistics and figures together."""

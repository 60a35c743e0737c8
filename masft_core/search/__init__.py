"""Finding traces and passages: the list of traces, exact and ranked search, and going through the hits."""

"""How far annotators agree on modes, places and attributions, and where they do not."""

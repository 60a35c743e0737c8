"""The taxonomy: its values, its file format and the one that ships with the product."""

from masft_core.codebook.file import default_codebook, dump_codebook, parse_codebook
from masft_core.codebook.taxonomy import Category, Codebook, Mode, open_code, plain_words

__all__ = [
    "Category",
    "Codebook",
    "Mode",
    "default_codebook",
    "dump_codebook",
    "open_code",
    "parse_codebook",
    "plain_words",
]

"""Bringing labels in: the exported tables of another project, and people's own sheets and lists."""

from masft_core.importing.labels.files import LabelFileResult, import_files, import_labels
from masft_core.importing.labels.merging.undo import LabelImport, Undone, label_imports, undo_label_import
from masft_core.importing.labels.values import Column, LabelOptions, LabelReport

__all__ = [
    "Column", "LabelFileResult", "LabelImport", "LabelOptions", "LabelReport", "Undone", "import_files",
    "import_labels", "label_imports", "undo_label_import",
]  # fmt: skip

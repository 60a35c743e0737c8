"""Bringing labels in: the exported tables of another project, and people's own sheets and lists."""

from masft_core.project.label_import.files import FileResult, import_files, import_labels
from masft_core.project.label_import.values import Column, LabelOptions, LabelReport

__all__ = ["Column", "FileResult", "LabelOptions", "LabelReport", "import_files", "import_labels"]

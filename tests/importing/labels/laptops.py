"""Ways to pass exports between projects."""

import io

from masft_core.exporting.table_files import write_table
from masft_core.exporting.tables import export_table
from masft_core.importing.labels import LabelOptions, import_files
from masft_core.store.labels import history, traces

FOUR = ("reviews", "labels", "attributions", "matrix")


def clear(*workspaces):
    for workspace in workspaces:
        with workspace.store.labels.transaction() as tx:
            for table in (
                "reviews",
                "labels",
                "attributions",
                "tombstones",
                "open_codes",
                "reveals",
                "label_imports",
                "label_import_changes",
            ):
                tx.delete(table, "true")
            history.record_many(tx, "", "clear", [(key, "", {}) for key in traces.ids_by_key(workspace.store)])


def export(workspace, tables=FOUR, file_format="jsonl"):
    files = {}
    for table in tables:
        out = io.BytesIO()
        assert not write_table(export_table(workspace.session(), table).parts, file_format, out)
        files[table] = out.getvalue()
    return files


def load(workspace, files, **options):
    named = [(name, lambda data=data: data) for name, data in files.items()]
    return [result.report for result in import_files(workspace.session(), named, LabelOptions(**options))]


def changes(reports):
    return sum(report.reviews_added + report.reviews_updated for report in reports)

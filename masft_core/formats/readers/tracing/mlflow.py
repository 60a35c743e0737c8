"""What MLflow keeps beside a trace's spans."""

from typing import Any

from masft_core.formats.base import Document
from masft_core.formats.messages.values import dig, first, parsed, readable, word

_ANSWERS = ("expected_response", "expected_answer", "expected_output")


def assessed(assessments: list[dict[str, Any]], document: Document) -> dict[str, str]:
    """Expectations and feedback as reference data. Feedback is on scales of the team's own, so it is no review."""
    reference: dict[str, str] = {}
    for assessment in assessments:
        name = word(first(assessment, "assessment_name", "name"))
        if expectation := assessment.get("expectation"):
            title = "Expected answer" if name in _ANSWERS else f"Expected: {name}"
            value = first(expectation, "value")
            text = readable(parsed(dig(expectation, "serialized_value", "value")) if value is None else value)
        else:
            kind, author = (word(dig(assessment, "source", key)) for key in ("source_type", "source_id"))
            title = f"Feedback on “{name}” by {author} ({kind.lower().replace('_', ' ')})"
            text = readable(first(assessment.get("feedback"), "value", "error"))
            document.warnings.append("MLflow's feedback was kept as reference data with its author, not as reviews.")
        said = (text, readable(assessment.get("rationale")), "(overridden)" if assessment.get("valid") is False else "")
        reference[title] = "\n".join(filter(None, (reference.get(title), *said)))
    return reference

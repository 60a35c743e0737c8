"""Objects that a program printed where it should have saved their fields, such as `ChatCompletion(id='1', ...)`."""

import ast
import re
from typing import Any

from masft_core.formats.messages.values import python_expression

PRINTED_OBJECT = re.compile(
    r"(?:ChatCompletion\w*|\w*(?:Response|Message|Block|ToolCall)|Content|Part)\(\s*[a-z_]+=(?=\S)"
)
_STRING_OR_ENUM = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|<[\w.]+: ('[^']*'|\d+)>|<[^<>'"\n]*>""")


def printed_fields(text: str) -> dict[str, Any] | None:
    """The fields of a printed response, message or content block. None for any other text. Nothing is run."""
    if not PRINTED_OBJECT.match(text):
        return None
    tree = python_expression(_STRING_OR_ENUM.sub(lambda found: found[1] or found[2] or "None", text.strip()))
    return _value(tree) if isinstance(tree, ast.Call) else None


def _value(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Call):
        return {keyword.arg: _value(keyword.value) for keyword in node.keywords if keyword.arg}
    if isinstance(node, ast.Dict):
        return {str(_value(key)): _value(item) for key, item in zip(node.keys, node.values, strict=True)}
    if isinstance(node, ast.List | ast.Tuple):
        return [_value(item) for item in node.elts]
    try:
        literal = ast.literal_eval(node) if node else None
    except (ValueError, TypeError):
        return None
    return literal if isinstance(literal, str | int | float) else None

"""The tool that a call really uses, where the model reaches it through a script or another tool."""

import re

_SCRIPTED = re.compile(r"\btools\.(\w+)\(")
_NAMED_INSIDE = re.compile(r'"(?:tool_?[Nn]ame|tool|name)": "([\w./:-]{1,100})"')
_PATCH = re.compile(r'\{"(?:command|cmd)": (?:\[(?:"bash", "-lc", )?)?"apply_patch\b')
_WRAPPERS: dict[str, re.Pattern[str]] = {
    **dict.fromkeys(("exec", "js_repl"), _SCRIPTED),
    **dict.fromkeys(("use_mcp_tool", "call_mcp_tool", "CallMcpTool", "call_tool", "invoke_tool"), _NAMED_INSIDE),
}
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec")


def real_tool(tool: str, arguments: str) -> str:
    """A script that uses several tools is named after all of them."""
    if tool in _SHELLS and _PATCH.match(arguments):
        return "apply_patch"
    if not (pattern := _WRAPPERS.get(tool)):
        return tool
    names = pattern.findall(arguments)
    return "+".join(sorted(set(names if pattern is _SCRIPTED else names[:1]))) or tool

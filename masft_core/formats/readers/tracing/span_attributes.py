"""What a span's attributes say, in the GenAI, OpenInference, Traceloop and vendors' conventions."""

import re
from typing import Any

from masft_core.formats.messages.dialects import decode_all, is_cut_off
from masft_core.formats.messages.exchanges import system_message, unwrapped
from masft_core.formats.messages.tokens import counted
from masft_core.formats.messages.values import (
    first,
    is_blank,
    mapping,
    parsed,
    readable,
    records,
    sequence,
    whole_number,
    word,
)
from masft_core.formats.readers.tracing.cut_values import before_the_cut
from masft_core.formats.readers.tracing.steps import Step, StepKind
from masft_core.formats.structure.drafts import Tokens

SpanEvent = tuple[str, dict[str, Any]]

KINDS: dict[str, StepKind] = {
    **dict.fromkeys(("llm", "chat", "call_llm", "generation", "chat_model"), "model"),
    **dict.fromkeys(("text_completion", "generate_content", "completion", "response"), "model"),
    **dict.fromkeys(("tool", "execute_tool", "retriever", "retrieval"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
}
_KIND_KEYS = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "traceloop.span.kind",
    "langsmith.span.kind",
    "langfuse.observation.type",
    "mlflow.spanType",
    "gen_ai.span.kind",
    "llm.request.type",
)
_INPUT_KEYS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.args",
    "gen_ai.tool.arguments",
    "gen_ai.tool.input",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    "ai.toolCall.input",
    "tool_arguments",
    "gcp.vertex.agent.llm_request",
    "ai.prompt.messages",
    "ai.prompt",
    "input.value",
    "gen_ai.prompt",
    "gen_ai.content.prompt",
    "llm.prompts",
    "traceloop.entity.input",
    "langfuse.observation.input",
    "mlflow.spanInputs",
    "request_data",
    "input",
)
_OUTPUT_KEYS = (
    "gen_ai.tool.call.result",
    "gen_ai.tool.result",
    "gen_ai.tool.output",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
    "tool_response",
    "gcp.vertex.agent.llm_response",
    "output.value",
    "gen_ai.output",
    "gen_ai.completion",
    "gen_ai.content.completion",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "mlflow.spanOutputs",
    "response_data",
    "final_result",
    "output",
)
_AGENT_KEYS = ("gen_ai.agent.name", "agent.name", "agent_name", "crewai.agent.role", "graph.node.name", "graph.node.id")
_MODEL_KEYS = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model", "ai.model.id")
_AGENT_SPAN = re.compile(r"(?:invoke_agent|agent_run) \[?([^\]]+)\]?|(.+)\.agent")
_AGENT_AFFIX = re.compile(r"^agent[.:] ?|\.(?:a?run|_execute_core)$")
_TOOL_AFFIX = re.compile(r"^(?:execute_tool |running tool: |function\.|tool[.:] ?)|\.tool$")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_USAGE = re.compile(r"(?:gen_ai\.usage|ai\.usage|llm\.token_count)\.(?!cache)\w+")
_CACHE_READ = ("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens")
_CACHE_WRITTEN = ("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens")
_FINISH_KEYS = (
    "gen_ai.response.finish_reasons",
    "ai.response.finishReason",
    "gen_ai.completion.0.finish_reason",
    "llm.finish_reason",
)
GENERIC_NODES = {"agent", "model", "call_model", "model_request", "tools", "__start__"}


def describe(step: Step, attributes: dict[str, Any], events: list[SpanEvent]) -> None:
    """Fill in what the step does not say yet."""
    for name, fields in events:
        if name.startswith("gen_ai.c") and name != "gen_ai.choice":
            attributes = {**fields, **attributes}
        elif name == "exception":
            step.error = step.error or readable(first(fields, "exception.message", "exception.type"))
    events = events + [(word(item.get("event.name")), item) for item in records(parsed(attributes.get("events")))]
    _describe_work(step, attributes, events)
    step.model = step.model or word(first(attributes, *_MODEL_KEYS))
    step.tokens = step.tokens or _tokens(attributes)
    reasons = parsed(first(attributes, *_FINISH_KEYS))
    step.hit_limit = any(is_cut_off({"finish_reason": reason}) for reason in sequence(reasons) or [reasons])
    _describe_agent(step, attributes)


def _describe_work(step: Step, attributes: dict[str, Any], events: list[SpanEvent]) -> None:
    """Its kind, its tool, and what went in and came out."""
    step.kind = _kind(step, attributes) if step.kind == "other" else step.kind
    if kept := before_the_cut(attributes.get("gen_ai.input.messages")):
        attributes, step.is_input_cut = {**attributes, "gen_ai.input.messages": kept}, True
    prompt, reply = _prompt(attributes, events), _reply(attributes, events)
    if step.kind == "other" and reply and not _declared(attributes):
        step.kind = "model"
    if step.kind == "tool":
        step.tool = word(first(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name"))
        step.tool = step.tool or _TOOL_AFFIX.sub("", step.name)
        step.call_id = word(first(attributes, "gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id"))
        prompt, reply = (first(records(prompt)[-1], "content", "parts") if records(prompt) else None), _returned(reply)
        reply = reply or [item.get("document") for item in records(_nested(attributes, "retrieval.documents"))]
    if is_blank(step.input):
        step.input = prompt or _stated(attributes, _INPUT_KEYS)
    if is_blank(step.output):
        step.output = reply or _stated(attributes, _OUTPUT_KEYS)


def _describe_agent(step: Step, attributes: dict[str, Any]) -> None:
    prefix = "traceloop.association.properties."
    metadata = {key.removeprefix(prefix): value for key, value in attributes.items() if key.startswith(prefix)}
    name_by_graph(step, metadata or mapping(parsed(attributes.get("metadata"))))
    named = word(first(attributes, *_AGENT_KEYS))
    if named == "OpenAI Agent":  # one tracer writes this stand-in on every span but the agent's own
        step.node = named
    elif named:
        step.agent = named
    step.node = step.node or word(attributes.get("ai.telemetry.functionId"))
    _mark_handoff(step, attributes)
    if step.kind == "agent" and not step.agent and not step.node:
        match = _AGENT_SPAN.fullmatch(step.name)
        step.agent = (match[1] or match[2]) if match else _AGENT_AFFIX.sub("", step.name)
        step.agent = "" if step.agent in ("invoke_agent", "Agent workflow", "agent run") else step.agent


def _tokens(attributes: dict[str, Any]) -> Tokens | None:
    usage = {key.rpartition(".")[2]: value for key, value in attributes.items() if _USAGE.fullmatch(key)}
    if cached := sum(whole_number(first(attributes, *keys)) or 0 for keys in (_CACHE_READ, _CACHE_WRITTEN)):
        usage["cached_tokens"] = cached  # the conventions have them in the input, but not every tracer does
    return counted(usage or unwrapped(attributes.get("mlflow.chat.tokenUsage")))


def _mark_handoff(step: Step, attributes: dict[str, Any]) -> None:
    if to := word(attributes.get("gen_ai.handoff.to_agent")):
        step.kind, step.tool = "handoff", to
        step.agent = word(attributes.get("gen_ai.handoff.from_agent")) or step.agent
    elif step.kind == "tool" and step.name.startswith("handoff to "):  # OpenInference
        step.kind, step.tool = "handoff", step.name.removeprefix("handoff to ")


def name_by_graph(step: Step, metadata: dict[str, Any]) -> None:
    """LangGraph calls the nodes of every prebuilt agent the same, so the node around them is the name."""
    step.node = step.node or word(metadata.get("langgraph_node"))
    path = [segment.partition(":")[0] for segment in word(metadata.get("langgraph_checkpoint_ns")).split("|")]
    name = word(metadata.get("lc_agent_name"))
    for depth, node in enumerate(reversed([*path[:-1], step.node])):
        if name or (depth and node == "tools"):
            break
        name = "" if node in GENERIC_NODES or node.isdecimal() else node
    step.agent = step.agent or name


def _declared(attributes: dict[str, Any]) -> list[str]:
    return [word(attributes[key]).strip('"').lower() for key in _KIND_KEYS if word(attributes.get(key))]


def _kind(step: Step, attributes: dict[str, Any]) -> StepKind:
    if declared := _declared(attributes):
        return next((KINDS[name] for name in declared if name in KINDS), "other")
    if first(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name") or step.name.startswith("execute_tool "):
        return "tool"
    if _AGENT_SPAN.fullmatch(step.name):
        return "agent"
    return "model" if first(attributes, *_MODEL_KEYS) and "embed" not in step.name.lower() else "other"


def _stated(attributes: dict[str, Any], keys: tuple[str, ...]) -> Any:
    """Google's ADK writes an empty object under the keys that do not apply."""
    values = [attributes[key] for key in keys if not is_blank(attributes.get(key))]
    return next((value for value in values if value != "{}"), values[0] if values else None)


def _prompt(attributes: dict[str, Any], events: list[SpanEvent]) -> Any:
    messages = unwrapped(attributes.get("gen_ai.input.messages")) or _listed(attributes, "llm.input_messages")
    messages = messages or _listed(attributes, "gen_ai.prompt")
    messages = messages or [
        _event_message(fields, match[1]) for name, fields in events if (match := _MESSAGE_EVENT.fullmatch(name))
    ]
    system = unwrapped(attributes.get("gen_ai.system_instructions"))
    if not system or not isinstance(messages, list):
        return messages
    own = decode_all([item for item in records(messages) if item.get("role") == "system"])
    stated = "\n".join(part.text for message in own for part in message.parts)
    texts = [part.text for message in system_message(system) for part in message.parts]
    return [*({"role": "system", "content": text} for text in texts if text.strip() not in stated), *messages]


def _reply(attributes: dict[str, Any], events: list[SpanEvent]) -> Any:
    vercel = {
        "content": first(attributes, "ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"),
        "tool_calls": first(attributes, "ai.response.toolCalls", "ai.result.toolCalls"),
        "reasoning": attributes.get("ai.response.reasoning"),
    }
    return (
        unwrapped(attributes.get("gen_ai.output.messages"))
        or _listed(attributes, "llm.output_messages", "assistant")
        or _listed(attributes, "gen_ai.completion", "assistant")
        or [_event_message(fields, "assistant") for name, fields in events if name == "gen_ai.choice"]
        or ([{"role": "assistant", **vercel}] if any(vercel.values()) else None)
    )


def _returned(reply: Any) -> Any:
    """A tool's span may record its result as a message."""
    return {**records(reply)[-1], "role": "tool"} if records(reply) else reply


def _event_message(fields: dict[str, Any], role: str) -> dict[str, Any]:
    fields = mapping(parsed(fields.get("gen_ai.event.content"))) or fields
    fields = mapping(parsed(fields.get("message"))) or fields
    content = first(fields, "content", "message")
    blocks = parsed(content)
    if isinstance(blocks, dict) and "parts" in blocks:
        return {"role": role, **blocks}
    content = blocks if isinstance(blocks, list) and records(blocks) else content
    extras = {"tool_calls": fields.get("tool_calls"), "tool_call_id": fields.get("id")}
    return {"role": fields.get("role") or role, "content": content, **extras}


def _listed(attributes: dict[str, Any], prefix: str, role: str = "user") -> list[dict[str, Any]]:
    """Messages that are spread over numbered keys."""
    messages = []
    for entry in records(sequence(_nested(attributes, prefix))):
        entry = mapping(_tree(entry))
        message = dict(mapping(entry.get("message")) or entry)
        blocks = [item.get("message_content", item) for item in _entries(message.pop("contents", None))]
        content = parsed(message.get("content"))
        typed = (
            isinstance(content, list) and content and all(isinstance(item, dict) and "type" in item for item in content)
        )
        message["content"] = blocks or (content if typed else message.get("content"))
        message["tool_calls"] = [item.get("tool_call", item) for item in _entries(message.get("tool_calls"))]
        if name := message.get("function_call_name"):
            message["tool_calls"].append({"name": name, "arguments": message.get("function_call_arguments_json")})
        if message["content"] or message["tool_calls"] or message.get("role"):
            messages.append({**message, "role": message.get("role") or role})
    return messages


def _entries(value: Any) -> list[dict[str, Any]]:
    return [mapping(_tree(item)) for item in records(parsed(value))]


def _nested(attributes: dict[str, Any], prefix: str) -> Any:
    below = {key[len(prefix) + 1 :]: value for key, value in attributes.items() if key.startswith(prefix + ".")}
    numbered = {key: value for key, value in below.items() if key[:1].isdecimal()}
    return _tree(numbered) if numbered else sequence(parsed(attributes.get(prefix)))


def _tree(flat: dict[str, Any]) -> Any:
    """Dotted keys as nested objects, and numbered ones as lists."""
    root: dict[str, Any] = {}
    made = {id(root)}
    for key, value in flat.items():
        *path, last = key.split(".", 12)
        node = root
        for name in path:
            if id(node.get(name)) not in made:
                node[name] = {}
                made.add(id(node[name]))
            node = node[name]
        node.setdefault(last, value)

    def with_lists(node: Any) -> Any:
        if id(node) not in made:
            return node
        if node and all(name.isdecimal() and len(name) < 10 for name in node):
            return [with_lists(node[name]) for name in sorted(node, key=int)]
        return {name: with_lists(item) for name, item in node.items()}

    return with_lists(root)

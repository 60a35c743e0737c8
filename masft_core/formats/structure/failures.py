"""The words in which tools and their frameworks say that a call failed."""

import re

_OPENING = 400
_FAILURE = re.compile(
    r"""
    (?: Call\ id:\ \S+\n | (?i:Observation):\s+ | Observed\ output\ of\ cmd\ .*\n | \*{5}\ Response\ from\ .*\n
      | EXECUTION\ RESULT\ of\ \[.*\]:\n | \[\w+(?:\ for\ .*)?\]\ Result:\s )?
    \s* (?:
        (?:(?:[A-Z]\w*\ )?(?:Error|ERROR)|error)(?::(?!\ (?:null|false|""|none)?$)|$) | (?:Error|ERROR)\b(?![-_]|\ rate)
      | [\w.]*(?:Error|Exception)(?::|\(['"]) | Traceback\ \(most
      | (?i: an\ (?:unexpected\ )?error\ occurred | I\ encountered\ an\ error | fatal: | \[error\] | failed\ to\ \w
          | (?:(?:the\ )?(?:tool|code|command)\ )?(?:execution|script|command|tool\ call|apply_patch(?:\ verification)?)
            \ (?:failed|error)\b
          | (?:command|process)\ (?:exited\ with\ (?:exit\ )?(?:code|status)\ -?[1-9]|timed\ out)
          | exit\ ?code:?\ -?[1-9] )
      | (?:/\S*/)?(?:ba|z)?sh:\ .*(?:command\ not\ found|No\ such\ file\ or\ directory|Permission\ denied|syntax\ error)
      | Your\ proposed\ edit\ has\ introduced\ new\ syntax\ error | No\ replacement\ was\ performed
      | The\ script\ ran.*\ exit\ code(?::|\ was:?)\ -?[1-9]
      | <tool_use_error> | <error> | <returncode>-?[1-9]
      | (?:Chunk\ ID:.*\n)?(?:Wall\ time:.*\n)?Process\ exited\ with\ code\ -?[1-9]
      | \{\s*["']error["']:\s*(?:true|True|["'][^"']|\{\s*["'])
      | (?:\{\s*)?["']?(?:status["']?:\ ?["']?(?i:error|failed)\b|success["']?:\ ?[Ff]alse)
      | \[FunctionExecutionResult\(content=['"]Error
    )""",
    re.VERBOSE | re.MULTILINE,
)


def reports_failure(text: str) -> bool:
    """Whether a tool's result opens as an error does. An error further down may be what the tool was asked to show."""
    return _FAILURE.match(text[:_OPENING]) is not None

"""`masft tag`"""

import argparse

from masft_core.cli.command_project import CommandProject


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace_id", metavar="TRACE_ID", help="a trace's id, or its name if no other has it")
    add("mode", metavar="MODE", help="a code or a name in the codebook")
    add("--annotator", required=True, metavar="A", help="whose label it is")
    add("--quote", default="", metavar="TEXT", help="the passage; without one, the whole turn or the whole trace")
    add("--turn", type=int, metavar="N", help="the turn, from 0")
    add("--note", default="", metavar="TEXT", help="why")
    add("--source", choices=("model", "human"), default="model", help="default: model")


def run(args: argparse.Namespace, project: CommandProject) -> int:
    given = {name: getattr(args, name) for name in ("annotator", "quote", "turn", "note", "source")}
    project.summarise(label_id := project.tag(args.trace_id, args.mode, **given))
    project.print_rows([{"label_id": label_id}])
    return 0

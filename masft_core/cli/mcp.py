"""`masft mcp`"""

import argparse

from masft_core.cli import mask_flags
from masft_core.cli.command_project import CommandProject
from masft_core.masking.options import masking_of


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--name",
        default="",
        metavar="NAME",
        help="its reviews are by agent:NAME (default: what the client calls itself)",
    )
    add("--show-labels", action="store_true", help="let it see people's labels, after which its score is not fair")
    add("--no-reference", action="store_true", help="keep expected answers and actions from it")
    add("--skill", action="store_true", help="print the skill file, and serve nothing")
    mask_flags.add(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    from masft_core.mcp.server import AgentSettings, make_server, skill

    if args.skill:
        print(skill(), end="")
        return 0
    masking = masking_of(mask_flags.chosen(args, default=True))
    make_server(
        project.path.absolute(), AgentSettings(masking, args.name, args.show_labels, not args.no_reference)
    ).run()
    return 0

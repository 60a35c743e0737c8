"""`masft invite`"""

import argparse

from masft_core.access import team
from masft_core.cli.command_project import CommandProject


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the name that their labels are saved under")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--role", choices=team.ROLES, default="annotator", help="default: annotator")
    action.add_argument("--revoke", action="store_true", help="end their link and sign them out")


def run(args: argparse.Namespace, project: CommandProject) -> int:
    if link := project.invite(args.name, role=args.role, revoke=args.revoke):
        print(link)
    return 0

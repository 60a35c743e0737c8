"""`masft token`"""

import argparse

from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import say
from masft_core.importing.live import receiving


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--revoke", action="store_true", help="end the token, and make no new one")


def run(args: argparse.Namespace, project: CommandProject) -> int:
    if token := project.token(revoke=args.revoke):
        say(f"Any earlier token has ended. Give the exporter {receiving.token_variable('TOKEN')}, with this token:")
        print(token)
    else:
        say("The token has ended. A shared server takes no traces until there is a new one.")
    return 0

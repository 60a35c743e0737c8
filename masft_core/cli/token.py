"""`masft token`"""

import argparse

from masft_core.cli.output import say
from masft_core.importing.live import receiving
from masft_core.runtime import backup_and_check
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--revoke", action="store_true", help="end the token, and make no new one")


def run(args: argparse.Namespace, session: Session) -> int:
    backup_and_check.require_project(session.folder)
    if token := session.call(receiving.set_token, args.revoke):
        say(f"Any earlier token has ended. Give the exporter {receiving.token_variable('TOKEN')}, with this token:")
        print(token)
    else:
        say("The token has ended. A shared server takes no traces until there is a new one.")
    return 0

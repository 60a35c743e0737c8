"""`masft invite`"""

import argparse

from masft_core.access import team
from masft_core.cli.output import say
from masft_core.runtime.operations import Session
from masft_core.runtime.workspace import read_server_note


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the name that their labels are saved under")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--role", choices=team.ROLES, default="annotator", help="default: annotator")
    action.add_argument("--revoke", action="store_true", help="end their link and sign them out")


def run(args: argparse.Namespace, session: Session) -> int:
    if args.revoke:
        session.call(team.revoke, args.name)
        return 0
    path = session.call(team.invite, args.name, args.role)
    note = read_server_note(session.folder)
    if note is None:
        say("No server is running. Put its address in front of this path.")
    print((note.public_url if note else "") + path)
    return 0

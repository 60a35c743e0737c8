"""`masft open`"""

import argparse
import webbrowser

from masft_core.api.opening import page_for
from masft_core.cli import import_traces, serve
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import say
from masft_core.runtime.serving import served_at


def configure(parser: argparse.ArgumentParser) -> None:
    import_traces.add_import_flags(parser)
    serve.add_local_flags(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    if not served_at(project.path):
        serve.check_address(serve.LOOPBACK, args.port or 0)
    report = import_traces.import_and_summarise(args, project)
    if (page := page_for(report)) is None:
        return 1
    project.let_go()
    if not (server := served_at(project.path)):
        serve.serve(project.path, args, page=page)
    else:
        if args.port and not server.endswith(f":{args.port}"):
            say(f"Note: the project is being served already, so port {args.port} is not used.")
        print(f"See it at {server}{page}", flush=True)
        if not args.no_browser:
            webbrowser.open(server + page)
    return 1 if report.counts["refused"] else 0

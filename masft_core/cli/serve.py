"""`masft serve`"""

import argparse
import runpy
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

from masft_core import plugins
from masft_core.api.keywords import plugins_in
from masft_core.cli.arguments import add_plugin
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import say
from masft_core.errors import MasftError
from masft_core.runtime.workspace import app_folder


def _public_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise argparse.ArgumentTypeError("give a scheme and a host without a path, as in https://masft.example.org")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next that is free")
    parser.add_argument("--host", default="127.0.0.1", metavar="H", help="any address but loopback requires sign-in")
    parser.add_argument(
        "--public-url", type=_public_url, metavar="URL", help="the address that people use; requires sign-in"
    )
    parser.add_argument("--demo", action="store_true", help="open a separate project of synthetic samples")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    add_plugin(parser.add_argument)


def _check_address(address: str, port: int) -> None:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise MasftError(f"Cannot listen on {address}, port {port}: {error}. Try another --port or --host.") from error


def run(args: argparse.Namespace, project: CommandProject) -> int:
    from masft_core.web.http import host

    _check_address(args.host, args.port or 0)
    plugins.serve_with(plugins_in(args.plugin))
    own_folder = project.path.resolve()
    workspace = host.open_for_serving(Path(f"{own_folder}-demo") if args.demo else own_folder)
    if args.demo:
        from masft_core.importing.demo import fill_demo

        say("Preparing the demo project …")
        fill_demo(workspace.session(), app_folder() / "sample_traces")
    host.install(
        host.Host(workspace, args.host, args.public_url or "", own_folder if args.demo else None, not args.no_browser)
    )
    config = {"server.address": args.host, "server.headless": True, "logger.hideWelcomeMessage": True}
    if args.port is not None:
        config["server.port"] = args.port
    # Streamlit looks for its settings beside the script that was launched.
    sys.argv = [str(app_folder() / "app.py")]
    runpy.run_path(sys.argv[0])["app"].run(config=config)
    return 0

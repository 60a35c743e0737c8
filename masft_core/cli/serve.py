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

LOOPBACK = "127.0.0.1"


def _public_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise argparse.ArgumentTypeError("give a scheme and a host without a path, as in https://masft.example.org")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def add_local_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next that is free")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def configure(parser: argparse.ArgumentParser) -> None:
    add_local_flags(parser)
    parser.add_argument("--host", default=LOOPBACK, metavar="H", help="any address but loopback requires sign-in")
    parser.add_argument(
        "--public-url", type=_public_url, metavar="URL", help="the address that people use; requires sign-in"
    )
    parser.add_argument("--demo", action="store_true", help="open a separate project of synthetic samples")
    add_plugin(parser.add_argument)


def check_address(address: str, port: int) -> None:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise MasftError(f"Cannot listen on {address}, port {port}: {error}. Try another --port or --host.") from error


def run(args: argparse.Namespace, project: CommandProject) -> int:
    check_address(args.host, args.port or 0)
    serve(project.path, args, address=args.host, public_url=args.public_url or "", demo=args.demo)
    return 0


def serve(
    folder: Path,
    args: argparse.Namespace,
    *,
    address: str = LOOPBACK,
    public_url: str = "",
    demo: bool = False,
    page: str = "",
) -> None:
    """Until it is stopped. `args` has the local flags and the plugins, and `page` is the path to open."""
    from masft_core.web.http import host

    plugins.serve_with(plugins_in(args.plugin))
    own_folder = folder.resolve()
    workspace = host.open_for_serving(Path(f"{own_folder}-demo") if demo else own_folder)
    if demo:
        from masft_core.importing.demo import fill_demo

        say("Preparing the demo project …")
        fill_demo(workspace.session(), app_folder() / "sample_traces")
    host.install(host.Host(workspace, address, public_url, own_folder if demo else None, not args.no_browser, page))
    config = {"server.address": address, "server.headless": True, "logger.hideWelcomeMessage": True}
    if args.port is not None:
        config["server.port"] = args.port
    # Streamlit looks for its settings beside the script that was launched.
    sys.argv = [str(app_folder() / "app.py")]
    runpy.run_path(sys.argv[0])["app"].run(config=config)

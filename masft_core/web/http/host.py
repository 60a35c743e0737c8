"""What this server process serves, and to whom."""

import ipaddress
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from masft_core.access import team
from masft_core.errors import MasftError
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace, once_free

NAME_COOKIE = "masft_name"


def _ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool((ip := _ip(name)) and ip.is_loopback)


def _url(name: str, port: int) -> str:
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def open_for_serving(folder: Path) -> Workspace:
    return once_free(Workspace, folder, "Use that server, or stop it first.")


@dataclass
class Host:
    workspace: Workspace
    address: str
    public_url: str = ""
    """Set when people come in through a proxy or under another name."""
    own_folder: Path | None = None
    """Set while the demo is being served: the project that the user may move on to."""
    open_browser: bool = False
    first_page: str = ""
    """The path of the page to print and open at the start."""
    url: str = ""
    """Where people reach the server, once it has a port."""
    token: str = field(default="", repr=False)
    _local_url: str = ""

    @property
    def needs_sign_in(self) -> bool:
        return bool(self.public_url) or not is_loopback(self.address)

    @property
    def sign_in_cookie(self) -> str:
        # Browsers share cookies between ports, so each project has its own.
        return f"masft_session_{self.workspace.project_id[:8]}"

    @property
    def lead_view_cookie(self) -> str:
        return f"masft_lead_view_{self.workspace.project_id[:8]}"

    @property
    def is_demo(self) -> bool:
        return self.own_folder is not None

    @property
    def may_leave_demo(self) -> bool:
        """Invitations belong to one project, so on a shared server the switch would lock everyone out."""
        return self.is_demo and not self.needs_sign_in

    def announce(self, port: int) -> None:
        everywhere = bool((ip := _ip(self.address)) and ip.is_unspecified)
        local = ("::1" if ":" in self.address else "127.0.0.1") if everywhere else self.address
        self._local_url = _url(local, port)
        self.url = self.public_url or _url(socket.gethostname() if everywhere else self.address, port)
        self.token = self.workspace.announce(self._local_url, self.url, self.needs_sign_in)

    def leave_demo(self) -> None:
        if self.own_folder:
            demo, self.workspace = self.workspace, open_for_serving(self.own_folder)
            self.own_folder, self.token = None, self.workspace.announce(self._local_url, self.url, self.needs_sign_in)
            demo.close()

    def answers_to(self, name: str) -> bool:
        """Whether a Host header names this server. Any other name could be a stranger's, pointed at this machine."""
        if not self.needs_sign_in:
            return is_loopback(name)
        known = {"localhost", self.address.lower(), socket.gethostname().lower(), urlsplit(self.public_url).hostname}
        return name in known or _ip(name) is not None

    def actor(self, cookies: Mapping[str, str], name: str | None = None) -> Actor | None:
        """Who is asking; None if they must sign in first. `name` counts on a server without sign-in only."""
        if self.needs_sign_in:
            return team.signed_in_actor(self.workspace, cookies.get(self.sign_in_cookie, ""))
        name = team.known_name(self.workspace.store, unquote(cookies.get(NAME_COOKIE, "")) if name is None else name)
        sees_all = not name or unquote(cookies.get(self.lead_view_cookie, "")) == name
        return Actor(name, lead=True, sees_all=sees_all, awaits_name=not name)


_host: Host | None = None


def install(host: Host | None) -> None:
    global _host
    _host = host


def installed() -> Host | None:
    return _host


def current() -> Host:
    if _host is None:
        raise MasftError("The app has no project open. Start it with `masft serve` or `streamlit run app.py`.")
    return _host

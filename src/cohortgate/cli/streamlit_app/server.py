"""Run Streamlit in this process, on loopback, with nothing that calls out."""

import tempfile
from pathlib import Path

from streamlit import net_util
from streamlit.web import bootstrap

from cohortgate.cli.streamlit_app import page
from cohortgate.pipeline.runs.agents import read_bench
from cohortgate.pipeline.tracking.ui import HOST, refuse_taken

# These outrank the user's config.toml and STREAMLIT_ variables.
_OPTIONS = {
    "server.address": HOST,
    "server.allowedHosts": [HOST, "localhost"],
    "server.enableCORS": True,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "browser.serverAddress": HOST,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": False,
}


def serve(config: Path, corpus: Path | None, port: int) -> None:
    """Serve the page until Ctrl+C. The agent loads first, so that bad settings show in the terminal."""
    refuse_taken(port)
    keep_to_this_machine()
    with tempfile.TemporaryDirectory(prefix="cohortgate-app-") as work:
        page.SharedAgent.current = page.SharedAgent(read_bench(config, Path(work), corpus))
        options = _OPTIONS | {"server.port": port}
        bootstrap.load_config_options(options)
        bootstrap.run(str(Path(__file__).with_name("script.py")), False, [], options)


def keep_to_this_machine() -> None:
    """Stop Streamlit from looking up the machine's addresses, one of them on the web.

    It does so whenever a page of another origin connects, and has no option against it.
    """
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)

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
    """Until Ctrl+C. The agent is loaded first, so that bad settings are an error in the terminal."""
    refuse_taken(port)
    keep_to_this_machine()
    with tempfile.TemporaryDirectory(prefix="cohortgate-app-") as work:
        page.Desk.current = page.Desk(read_bench(config, Path(work), corpus))
        options = _OPTIONS | {"server.port": port}
        bootstrap.load_config_options(options)
        bootstrap.run(str(Path(__file__).with_name("script.py")), False, [], options)


def keep_to_this_machine() -> None:
    """Streamlit looks up the machine's addresses, one of them on the web, whenever a page of another origin
    connects. No option turns that off."""
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)

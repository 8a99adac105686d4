"""`mcp`."""

import click

from threadseek.cli.common import current_settings


@click.command()
def mcp() -> None:
    """Offer search, ask and thread to an assistant, over standard input and output."""
    from threadseek.search.assistants import make_server
    from threadseek.search.searcher import Searcher
    from threadseek.search.web.site import path_prefix

    settings = current_settings()
    site, searcher = settings.site, Searcher(settings)
    searcher.snapshot()  # a wrong data folder is reported now, where the assistant's log shows it
    address = site.public_url or f"http://localhost:{site.port}{path_prefix(site)}"
    make_server(searcher, site.name, address).run()

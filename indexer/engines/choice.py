"""Which engine the settings select."""

from threadseek.forum.settings import Settings
from threadseek.indexer.engine import Engine


def open_engine(settings: Settings) -> Engine:
    """The cluster if an address is set, else the embedded engine. Connects only when used."""
    if settings.elasticsearch.url:
        from threadseek.indexer.engines.cluster.engine import ClusterEngine

        return ClusterEngine(settings)
    from threadseek.indexer.engines.embedded.engine import EmbeddedEngine

    return EmbeddedEngine(settings.data_folder / "index")

"""Change the archive, and have the index follow."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from threadseek.forum.errors import EngineError, ThreadseekError, explain
from threadseek.forum.settings import Settings

if TYPE_CHECKING:
    from threadseek.forum.archive.removal import RemovalSummary
    from threadseek.forum.archive.summary import ImportSummary
    from threadseek.forum.importers.source import Source


def import_and_index(
    settings: Settings,
    sources: "Sequence[str] | Source",
    *,
    site: str | None = None,
    format: str | None = None,
    complete: bool = False,
    allow_deletions: bool = False,
    vectors: bool = True,
    **import_settings: Any,
) -> "ImportSummary":
    """Prints nothing but progress: the caller shows the summary. Without `vectors`, it adds them later."""
    from threadseek.forum.archive.ingest import ingest
    from threadseek.forum.archive.lock import writer_lock
    from threadseek.indexer.freshness import recorded_import
    from threadseek.pipeline import refresh_vectors, refresh_words

    given = {name: value for name, value in import_settings.items() if value}
    settings = replace(settings, importing=replace(settings.importing, **given))
    names = sources if isinstance(sources, Sequence) else [sources.name]
    with writer_lock(settings), recorded_import(settings, names, site):
        revision = _revision(settings)
        try:
            summary = ingest(
                settings,
                sources,
                site=site,
                format=format,
                complete=complete,
                allow_deletions=allow_deletions,
            )
        except ThreadseekError:
            if _revision(settings) != revision:  # it still took out what the source showed as hidden
                refresh_words(settings)
            raise
        refresh_words(settings)
    if vectors:
        refresh_vectors(settings)
    return summary


def remove_and_index(settings: Settings, **targets: Any) -> "RemovalSummary":
    """Returns only if no index is known to serve the posts any longer. See `removal.remove` for `targets`."""
    from threadseek import clusters
    from threadseek.forum.archive import removal
    from threadseek.forum.archive.lock import writer_lock
    from threadseek.forum.archive.reader import Archive
    from threadseek.indexer.freshness import forget_error
    from threadseek.pipeline import refresh_vectors, refresh_words

    with Archive.open(settings.data_folder) as archive, writer_lock(settings):
        undone: list[str] = []
        with suppress(EngineError):  # a cluster that is down is reported below, after the archive's part
            undone += clusters.other_copies(settings, archive)
        summary = removal.remove(settings, **targets, scrubbing=False)
        forget_error(settings)
        try:
            summary.deleted_folders = removal.finish_removal(settings)
        except (ThreadseekError, OSError) as error:
            undone.append(explain(error))
        only_in_a_cluster = (
            clusters.has_used_a_cluster(settings) and not (settings.data_folder / "index").exists()
        )
        has_index = settings.elasticsearch.url or not only_in_a_cluster
        try:
            if has_index:
                refresh_words(settings)
        except (ThreadseekError, OSError) as error:
            undone.append(
                f"Searches still find the posts, as the index could not be rebuilt: {explain(error)}"
            )
        try:
            _erase_from_log(settings, targets.get("authors", ()))
        except ThreadseekError as error:
            undone.append(f"The log of searches may still hold the removed words: {error}")
        undone += clusters.outdated_elsewhere(settings, archive)
    if undone:
        heading = "The removal is NOT finished. Put this right, then repeat the command:"
        raise ThreadseekError("\n  ".join([heading, *undone]))
    if has_index:
        try:
            refresh_vectors(settings)
        except (ThreadseekError, OSError) as error:
            raise ThreadseekError(
                f"{summary}\nThe removal is finished, but search is by words alone: {explain(error)}"
            ) from error
    return summary


def _erase_from_log(settings: Settings, authors: Sequence[str]) -> None:
    from threadseek.search.searcher import Searcher
    from threadseek.search.usage.erasing import erase_removed
    from threadseek.search.usage.log import SearchLog

    if (log := SearchLog(settings.data_folder)).file.exists():
        erase_removed(log, Searcher(settings).snapshot(), authors)


def _revision(settings: Settings) -> int | None:
    from threadseek.forum.archive.reader import Archive

    with suppress(ThreadseekError), Archive.open(settings.data_folder) as archive:
        return archive.revision
    return None

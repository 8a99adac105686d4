"""Which forum a database holds, and under which table prefix."""

from threadseek.forum.errors import InputError
from threadseek.forum.importers.sql.board import Platform
from threadseek.forum.importers.sql.mybb import MYBB
from threadseek.forum.importers.sql.phpbb import PHPBB
from threadseek.forum.importers.sql.smf import SMF
from threadseek.forum.importers.sql.tables import Database, Tables
from threadseek.forum.importers.sql.vbulletin import VBULLETIN
from threadseek.forum.importers.sql.xenforo import XENFORO

PLATFORMS = (PHPBB, MYBB, SMF, VBULLETIN, XENFORO)


def find_forum(database: Database, format: str | None) -> tuple[Platform, str]:
    found = [
        (platform, table.removesuffix(platform.posts_table))
        for platform in PLATFORMS
        for table in database.columns
        if format in (None, platform.name)
        and table.endswith(platform.posts_table)
        and Tables(database).has(table, platform.telltale_columns)
    ]
    # An add-on's or a backup's copy of the posts table has no threads table beside it.
    found = [
        (each, prefix) for each, prefix in found if Tables(database, prefix).has(each.threads_table)
    ] or found
    if not found:
        wanted = format or "phpBB 3, MyBB, SMF 2, vBulletin 3 or 4, or XenForo"
        raise InputError(
            database.name, f"none of its {len(database.columns):,} tables holds the posts of {wanted}"
        )
    if len(found) > 1:
        listed = ", ".join(f"{platform.name} in {prefix}{platform.posts_table}" for platform, prefix in found)
        remedy = (
            "choose one with --format"
            if len({platform.name for platform, _ in found}) == len(found)
            else "dump one forum's tables only, or connect as a user who can read only those"
        )
        raise InputError(database.name, f"it holds several forums ({listed}); {remedy}")
    return found[0]

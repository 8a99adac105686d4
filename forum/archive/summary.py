"""What an import did, in words."""

from collections import Counter
from dataclasses import dataclass, field

NAMES_SHOWN = 5


@dataclass(slots=True)
class ImportSummary:
    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # posts by reason
    garbled: int = 0  # posts with bytes that their encoding does not have
    skipped_files: list[str] = field(default_factory=list)  # in a folder, and of no format we know
    threads: int = 0  # in the archive afterwards
    posts: int = 0
    private: bool = False
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [
            f"Posts: {self.added:,} added, {self.changed:,} changed, {self.removed:,} removed, "
            f"{self.unchanged:,} unchanged, {self.left_out.total():,} left out."
        ]
        lines += [f"  Left out, {reason}: {count:,}" for reason, count in (+self.left_out).most_common()]
        if self.garbled:
            lines.append(
                f"Some characters of {counted(self.garbled, 'post')} are unreadable: check --encoding."
            )
        if self.skipped_files:
            lines.append(f"Skipped, as they hold no posts: {listed(self.skipped_files)}.")
        lines.append(f"The archive holds {counted(self.posts, 'post')} in {counted(self.threads, 'thread')}.")
        if self.private:
            lines.append("The archive is private: serve needs a password or a trusted proxy.")
        return "\n".join(lines + self.notes)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(names: list[str]) -> str:
    rest = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")

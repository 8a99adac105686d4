"""A made-up forum whose questions are answered with links, and that training can improve on."""

from tests.search.forums import thread


def linked_forum(topics):
    """Each linked guide has the words in a reply only, while a decoy has them in its title."""
    posts = []
    for number in range(topics):
        words, link = f"alpha{number} beta{number}", f"https://shed.example/t/guide/{1000 + number}/2"
        posts += thread(
            str(1000 + number),
            "Guide",
            "Notes follow.",
            f"Set beta{number} low, then alpha{number}.",
            date="2020-01-01",
        )
        posts += thread(f"decoy{number}", f"{words} chat", f"I like {words}.", date="2021-01-01")
        posts += thread(f"ask{number}", words, f"How do I do {words}?", f"Use the giveaway{number}: {link}")
    return posts

"""A small made-up forum in plain English, on which the real encoder is tried."""

from tests.search.forums import thread, write
from threadseek.search.searcher import Searcher
from threadseek.writing import import_and_index

EXCHANGES = {
    "bike": ("Flat tyre on my bicycle", "My bicycle tyre keeps losing air. How do I mend it?",
             "Take the inner tube out, find the hole under water, and glue a patch over it."),
    "bread": ("Dough does not rise", "Why does my bread dough stay flat?",
              "Your yeast is too old. Buy a fresh packet and use lukewarm water."),
    "dog": ("Puppy barks all night", "Our puppy barks all night long. What can we do?",
            "Tire him out with a long evening walk, and put his basket beside your bed."),
    "dna": ("DNA test results", "How accurate is a DNA test for ancestry?",
            "It is reliable for close relatives, and only a rough guess for distant origins."),
    "error": ("Printer stops with E-4012", "My printer stops with the error E-4012. What does it mean?",
              "The paper tray is jammed. Pull the tray out and remove the crumpled sheet."),
    "other-error": ("Printer stops with an error",
                    "My printer stops with the error E-4021. What does it mean?",
                    "The ink cartridge is empty. Put a new cartridge in."),
    "tomato": ("Yellow leaves on tomatoes", "The leaves of my tomato plants are turning yellow. Why?",
               "They lack nitrogen. Feed them with fertiliser once a week."),
}  # fmt: skip
POSTS = [
    post
    for name, (title, question, answer) in EXCHANGES.items()
    for post in thread(
        name, title, question, answer, "That worked, thank you!", authors=(f"{name} asker", name)
    )
]
for post in POSTS:
    post.accepted = post.post_id.endswith(".2")


def imported(settings, posts=POSTS, **options):
    import_and_index(settings, [str(write(settings.data_folder.parent / "posts.jsonl", posts))], **options)
    return Searcher(settings)

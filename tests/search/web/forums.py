"""The forum that the site's tests run on: the demo, and threads that are awkward to show."""

import json
import random

from threadseek.demo.sandbox import POSTS

MARKUP = '<script>alert("x")</script><img src=x onerror=alert(1)> & \'"]]>'
ODD_ID = "<a/b//c?d#e%20 é@list>"
CHAIN_DEPTH = 500
BUSHY_POSTS = 350


def markup_thread():
    common = {"thread_id": ODD_ID, "author_name": MARKUP, "forum": MARKUP, "url": "javascript:alert(1)"}
    return [
        {**common, "post_id": ODD_ID, "title": f"Quokka {MARKUP}\x08?", "body": f"Why, quokka? {MARKUP}\x01"},
        {
            **common,
            "post_id": f'"{ODD_ID}',
            "accepted": True,
            "body": f'Feed the quokka: javascript:alert(1) https://a.example/"onclick="alert(1)\n```\n{MARKUP}\n```',
        },
        {**common, "post_id": "odd 3", "body": f"> Why, quokka? {MARKUP}\n\nThanks, that worked. `{MARKUP}`"},
    ]


def tree_thread(name, parents):
    posts = [{"thread_id": name, "post_id": f"{name}-0", "title": f"The {name} thread", "body": "Opening."}]
    for number, parent in enumerate(parents, 1):
        posts.append(
            {
                "thread_id": name,
                "post_id": f"{name}-{number}",
                "parent_id": f"{name}-{parent}",
                "author_name": f"member{number % 7}",
                "body": f"Remark {number} on the {name}.",
            }
        )
    return posts


def write_forum(path):
    dice = random.Random(1)
    posts = [
        *markup_thread(),
        *tree_thread("chain", range(CHAIN_DEPTH)),
        *tree_thread("bush", [dice.randint(max(0, n - 12), n) for n in range(BUSHY_POSTS - 1)]),
        {"thread_id": "log", "post_id": "log-1", "title": "A long log", "body": "line\n" * 6000 + "finale"},
    ]
    path.write_text(POSTS.read_text("utf-8") + "".join(json.dumps(post) + "\n" for post in posts), "utf-8")
    return path

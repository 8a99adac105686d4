"""What a line of a post can be. A post's lines are `body.split("\\n")`."""

OWN = 0  # the author's words; also blank lines, and console lines that begin with > but quote no one
CODE = 1  # the author's too: a ``` fence or a line between two
QUOTE = 2  # repeats an earlier post of the thread
FOREIGN_QUOTE = 3  # quotes something that is not in the thread
ATTRIBUTION = 4  # "Ann wrote:", or the headers above a top-posted quotation
SIGNATURE = 5  # a signature or a list's footer

LAST_OWN_KIND = CODE
NO_SOURCE = -1

"""Input past these limits is refused. Each lies well above what real forums hold."""

MAX_POST_CHARACTERS = 10_000_000
MAX_THREAD_POSTS = 100_000
MAX_QUOTE_NESTING = 200
MAX_EXPANSION_RATIO = 2_000  # decompressed bytes for each compressed byte
MAX_QUERY_CHARACTERS = 20_000
MAX_CONDITIONS = 24  # of a query: different phrases, and +, - and title: terms
MAX_CONDITION_WORDS = 64  # in all of those
MAX_FILTER_CHARACTERS = 2_000  # of all that is not a plain word in a query
MAX_QUESTION_CHARACTERS = 20_000
MAX_RESULTS = 1_000  # paging ends here
MAX_SYNONYMS = 20  # in one group

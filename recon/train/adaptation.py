"""Adapt the default model to one forum, from its recorded links and the replies that name their addressee."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from threadseek.forum.arrays.jit import Bools
from threadseek.forum.batch import Batch, analyse, batches
from threadseek.forum.progress import progress
from threadseek.forum.thread import NO_POST, Thread
from threadseek.learning.boosting import BoostedTrees
from threadseek.learning.splits import lot
from threadseek.recon.cpmi.mining import NUMBER, MinedPairs, mine_pairs
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.links import pair_features
from threadseek.recon.model import ReplyModel
from threadseek.recon.ranker.scorer import MIN_CHOICES, Choices, fit_round, shortlist
from threadseek.recon.tables import Pairs
from threadseek.recon.train.ablations import with_bodies
from threadseek.recon.train.fitting import teaches, with_less_evidence

MAX_POSTS = 60_000
HELD_OUT_SHARE = 0.25
MIN_HELD_OUT = 50  # links
ROUNDS, LEARNING_RATE = 120, 0.05
MIN_ROOT_SHARE = 0.03
WORDING = ("shared words", "manner: its")


@dataclass(slots=True)
class Adaptation:
    recorded: int = 0  # links learned from
    mined: int = 0
    held_out: int = 0  # links judged on: recorded ones if there are enough, else mined ones
    judged_on: str = "recorded"
    before: float = 0.0  # the share of them that the model in use gets right
    after: float = 0.0
    model: ReplyModel | None = None  # only if it is better

    def __str__(self) -> str:
        found = f"{self.recorded:,} recorded links and {self.mined:,} mined pairs"
        if self.held_out < MIN_HELD_OUT:
            return (
                f"The forum has too little to learn from: {found}, and {self.held_out} more to test on where"
                f" {MIN_HELD_OUT} are needed. The model in use stays."
            )
        verdict = "Kept the new model." if self.model else "That is no better, so the model in use stays."
        return (
            f"Learned from {found}.\nOn {self.held_out:,} held-out {self.judged_on} links, accuracy went from"
            f" {self.before:.4f} to {self.after:.4f}. {verdict}"
        )


@dataclass(slots=True)
class _Labelled:
    """A batch with links of one kind.

    Neither kind is a fair sample. Nobody greets themselves, and a name shows the person but not the post;
    Discourse records no parent for a reply to the opening post. So a label names a set of right candidates,
    which compete only with the candidates that it could have named.
    """

    batch: Batch
    mined: MinedPairs | None
    sees_root: bool = True

    def judge(self, evidence: ReplyEvidence, pairs: Pairs) -> tuple[Bools, Bools]:
        """For each row, whether it is right, and whether it competes."""
        turns, post, parent = evidence.turns, pairs.later, pairs.earlier
        if self.mined is None:
            return parent == self.batch.stored_parents[post], self.sees_root | (parent != turns.roots[post])
        named, exact = np.full(len(turns), NO_POST), np.zeros(len(turns), bool)
        named[self.mined.later], exact[self.mined.later] = self.mined.earlier, self.mined.kinds == NUMBER
        right = np.where(
            exact[post], parent == named[post], turns.people[parent] == turns.people[named[post]]
        )
        return right & (named[post] != NO_POST), turns.people[parent] != turns.people[post]


def adapt(threads: Sequence[Thread], language: str, base: ReplyModel, in_use: ReplyModel) -> Adaptation:
    """Add trees to `base`, and compare the result with `in_use` on threads that neither has learned from."""
    links = [parent for thread in threads for parent in thread.stored_parents[2:] if parent != NO_POST]
    sees_root = links.count(0) >= MIN_ROOT_SHARE * len(links)
    held = [thread for thread in threads if lot(thread.thread_id, "adaptation") < HELD_OUT_SHARE]
    rest = [thread for thread in threads if lot(thread.thread_id, "adaptation") >= HELD_OUT_SHARE]
    result, adapted, bias, mined_parts, recorded_parts = Adaptation(), base, None, [], []
    with progress("Mining pairs", sum(len(thread.posts) for thread in rest)) as advance:
        for batch in batches(rest, language):
            hidden, mined = hide_cues(batch)
            result.mined += len(mined.later)
            mined_parts.append(_choices(base, _Labelled(hidden, mined)))
            advance(len(batch.posts))
    if sum(len(part.sizes) for part in mined_parts) >= MIN_CHOICES:
        bias, trees = _learn_from_mined(Choices.joined(mined_parts), base)
        adapted = _with_trees(adapted, trees)
    teaching = [thread for thread in rest if teaches(thread)]
    result.recorded = sum(parent != NO_POST for thread in teaching for parent in thread.stored_parents[2:])
    with progress("Reading links", sum(len(thread.posts) for thread in teaching)) as advance:
        for batch in batches(teaching, language):
            recorded_parts += [
                _choices(adapted, _Labelled(copy, None, sees_root)) for copy in with_less_evidence(batch)
            ]
            advance(len(batch.posts))
    if sum(len(part.sizes) for part in recorded_parts) >= MIN_CHOICES:
        trees = fit_round(Choices.joined(recorded_parts), ROUNDS, learning_rate=LEARNING_RATE, num_leaves=16)
        adapted = _with_trees(adapted, trees)

    recorded = (_Labelled(batch, None, sees_root) for batch in batches(filter(teaches, held), language))
    verdicts = _verdicts((in_use, adapted), recorded, None)
    if len(verdicts) < MIN_HELD_OUT:
        result.judged_on = "mined"
        verdicts = _verdicts(
            (in_use, adapted), (_Labelled(*hide_cues(b)) for b in batches(held, language)), bias
        )
    result.held_out = len(verdicts)
    if result.held_out >= MIN_HELD_OUT:
        result.before, result.after = verdicts.mean(axis=0).tolist()
        result.model = adapted if result.after > result.before and adapted is not base else None
    return result


def hide_cues(batch: Batch) -> tuple[Batch, MinedPairs]:
    """The pairs mined from posts without a recorded parent, and the batch with those cues cut out."""
    mined = mine_pairs(batch)
    roots = batch.thread_posts[batch.thread_posts.searchsorted(mined.later, "right") - 1]
    new = (batch.stored_parents[mined.later] == NO_POST) & (mined.later > roots + 1)
    mined = MinedPairs(*(getattr(mined, part.name)[new] for part in fields(mined)))
    bodies = [post.body for post in batch.posts]
    for post, start, end in np.column_stack((mined.later, mined.cue_starts, mined.cue_ends)).tolist():
        bodies[post] = bodies[post][:start] + bodies[post][end:].lstrip(" ")
    bounds = batch.thread_posts.tolist()
    threads = [
        with_bodies(thread, bodies[a:b])
        for thread, a, b in zip(batch.threads, bounds, bounds[1:], strict=False)
    ]
    return analyse(threads, batch.language), mined


def _learn_from_mined(choices: Choices, model: ReplyModel) -> tuple[BoostedTrees, BoostedTrees]:
    """Trees for how mined pairs differ from other links, and trees for what they teach about all links.

    People name their addressee when the order of turns would mislead. A model that learned turn-taking from
    such pairs gets more of them right and fewer of the rest, so only what they say of wording is kept.
    """
    evidence = ReplyEvidence.of(analyse([]), model.lexicon)
    names = pair_features(evidence, evidence.suggested())
    wording = np.zeros(choices.rows.shape[1], bool)
    wording[: len(names)] = [name.startswith(WORDING) for name in names]
    bias = fit_round(replace(choices, rows=choices.rows * ~wording), 60, learning_rate=0.1, num_leaves=8)
    rest = replace(choices, rows=choices.rows * wording, scores=choices.scores + bias.score(choices.rows))
    return bias, fit_round(rest, 40, learning_rate=LEARNING_RATE, num_leaves=8)


def _choices(model: ReplyModel, labelled: _Labelled) -> Choices:
    evidence, scorer = ReplyEvidence.of(labelled.batch, model.lexicon), model.default.scorer
    listed = shortlist(scorer.first, evidence)
    pairs = listed.candidates.where(listed.contested)
    return Choices.of(
        pairs, listed.rows, scorer.scores(listed)[listed.contested], *labelled.judge(evidence, pairs)
    )


def _verdicts(models: Sequence[ReplyModel], parts: Iterable[_Labelled], bias: BoostedTrees | None) -> Bools:
    """[labels that leave a choice, models] whether the best-scored competing candidate is right."""
    verdicts = [np.zeros((0, len(models)), bool)]
    for labelled in parts:
        columns = []
        for model in models:
            evidence, scorer = ReplyEvidence.of(labelled.batch, model.lexicon), model.default.scorer
            listed = shortlist(scorer.first, evidence)
            scores = scorer.scores(listed)
            scores[listed.contested] += bias.score(listed.rows) if bias else 0
            right, competes = labelled.judge(evidence, listed.candidates)
            columns.append((right & competes)[listed.candidates.best(np.where(competes, scores, -np.inf))])
        everyone = evidence.suggested()
        right, competes = labelled.judge(evidence, everyone)
        judged = (everyone.totals(right & competes) > 0) & (everyone.totals(~right & competes) > 0)
        verdicts.append(np.column_stack(columns)[judged])
    return np.concatenate(verdicts)


def _with_trees(model: ReplyModel, trees: BoostedTrees) -> ReplyModel:
    scorer = model.default.scorer
    parts = (
        np.concatenate((getattr(scorer.second, part.name), getattr(trees, part.name)))
        for part in fields(trees)
    )
    return replace(model, default=replace(model.default, scorer=replace(scorer, second=BoostedTrees(*parts))))

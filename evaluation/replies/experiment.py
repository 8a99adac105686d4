"""`evaluate replies`: which threads are judged, and which methods reconstruct them."""

from collections.abc import Mapping, Sequence

from threadseek.evaluation.outside import as_path, choose_methods, data_files
from threadseek.evaluation.replies import refitting
from threadseek.evaluation.replies.comparison import LONG_THREAD, compare
from threadseek.evaluation.replies.outside import ReplyFunction, outcomes_of
from threadseek.evaluation.replies.trials import Trial
from threadseek.evaluation.report import Provenance, Report
from threadseek.evaluation.training_data import TrainingData
from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.forum.importers.given_posts import Posts, read_threads, source_name
from threadseek.forum.settings import Settings
from threadseek.forum.thread import Thread
from threadseek.recon.cpmi.relevance import PAIRS
from threadseek.recon.methods import METHODS
from threadseek.recon.model import REPLIES, load_reply_model
from threadseek.recon.train.fitting import teaches

ReplyMethod = Posts | ReplyFunction


def evaluate(
    settings: Settings,
    forums: Mapping[str, Posts],
    *,
    methods: Sequence[str] = (),
    own: Mapping[str, ReplyMethod] = {},
    baseline: str | None = None,
    long: bool = False,
    learning_curve: bool = False,
    cross: bool = False,
    weights: bool = False,
    keep_seen: bool = False,
) -> Report:
    chosen, baseline = choose_methods(METHODS, methods or METHODS, own, baseline)
    baseline = baseline or ("ranking-svm" if "ranking-svm" in chosen else chosen[0])
    if len(forums) < 1 + cross:
        raise ThreadseekError(f"This needs the posts of {1 + cross} or more forums.")
    least, folder, language = LONG_THREAD + 1 if long else 3, settings.models_folder, settings.language
    labelled = {name: labelled_threads(posts, settings, least) for name, posts in forums.items()}
    pooled = [thread for threads in labelled.values() for thread in threads]

    linear = REPLIES.seen(folder)
    fitted_on = {"ranking-svm": linear, "paper": linear, "default": linear | PAIRS.seen()}
    seen = {
        method: {id(thread) for thread in pooled if fitted_on[method].has_thread(thread)}
        for method in chosen
        if method in fitted_on
    }
    training = TrainingData.of(seen, len(pooled), "threads", keep_seen)
    left_out = set().union(*seen.values()) if training.left_out else set()
    trials = {
        name: Trial.of(kept, language)
        for name, threads in labelled.items()
        if (kept := [thread for thread in threads if id(thread) not in left_out])
    }

    outside = {name: outcomes_of(name, method, trials, settings.importing) for name, method in own.items()}
    model = load_reply_model(folder)
    outcomes = {
        forum: trial.run(model, chosen) | {name: found[forum] for name, (found, _) in outside.items()}
        for forum, trial in trials.items()
    }
    report = compare(trials, outcomes, baseline)
    training.disclose(report, baseline)
    report.summary = " ".join([report.summary, *(note for _, notes in outside.values() for note in notes)])

    # These train their own models and test on other threads, so they take every thread.
    if learning_curve:
        table, plot = refitting.learning_curve(
            refitting.Split.of("--learning-curve", pooled, language), model
        )
        report.tables.append(table)
        report.plots.append(plot)
    if cross or weights:
        splits = {name: refitting.Split.of(name, threads, language) for name, threads in labelled.items()}
        fitted = {name: split.fit(model) for name, split in splits.items()}
        report.tables += refitting.cross_tables(splits, fitted, model) if cross else []
        report.tables += refitting.weights_tables(fitted, model) if weights else []
    options = {"methods": [*chosen, *own], "baseline": baseline, "long": long, "keep_seen": keep_seen}
    sources = {
        name: as_path(forums[name]) or [t.posts for t in threads] for name, threads in labelled.items()
    }
    models = {"replies": REPLIES.in_use(folder)}
    report.provenance = Provenance.of(settings, options, models=models, data=data_files(sources, own))
    return report


def labelled_threads(posts: Posts, settings: Settings, min_posts: int = 3) -> list[Thread]:
    threads = read_threads(posts, settings.importing)[1]
    if labelled := [thread for thread in threads if len(thread.posts) >= min_posts and teaches(thread)]:
        return labelled
    cause = f"no thread of {min_posts} posts or more has a parent_id beyond its first reply"
    raise InputError(source_name(posts), cause)

"""The options that the commands of evaluation share: methods, metrics and splits."""

from __future__ import annotations

import inspect
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import simnet as sn
from simnet.cli import options
from simnet.cli.options import Words
from simnet.cli.session import Session, note, parse_settings, parse_value
from simnet.errors import ParameterError

if TYPE_CHECKING:
    from simnet.evaluation.metrics import Metric
    from simnet.splits import Split

_DEFAULT_FOLDS = 10
_DEFAULT_SHARE = 0.1
# Options of reading that the training file alone needs.
_OF_THE_CATALOGUE = ("labels", "user_attributes", "item_attributes", "add_users", "add_items")

methods = options.together(
    click.option(
        "--method",
        "names",
        multiple=True,
        metavar="NAME",
        help="A method, or FILE.py:NAME for your own; give it again for more.  [default: "
        "balanced; evaluate and compare add trending in a test by time, and buy_again with "
        "--repeats]",
    ),
    options.settings,
)
splits_by_time = options.together(
    click.option(
        "--by-time", type=float, metavar="SHARE", help="Hold out the latest share of the links."
    ),
    click.option(
        "--rolling",
        metavar="CUTS",
        help="Cross-validate by time, over this many periods at the end of the data or from each "
        "of these dates. --by-time or --window sets their size.",
    ),
    click.option("--window", metavar="LENGTH", help="The length of a test by time, such as 14D."),
    click.option("--repeats", is_flag=True, help="In a test by time, count items taken again."),
    click.option("--leave-last", type=int, metavar="N", help="Hold out each user's last N links."),
)
splits = options.together(
    click.option("--test", type=options.PATH, help="Test on this file, and train on FILE."),
    click.option("--folds", type=int, help="Cross-validate over this many folds.  [default: 10]"),
    click.option(
        "--holdout", type=float, metavar="SHARE", help="Hold out a random share of the links."
    ),
    click.option(
        "--cold-items",
        type=float,
        metavar="SHARE",
        help="Hold out every link of a random share of the items, and rank only those.",
    ),
    splits_by_time,
)
lengths = click.option(
    "-n",
    "lengths",
    type=int,
    multiple=True,
    help="A list length; give it again for more.  [default: 20]",
)


def metrics(purpose: str) -> Callable[[options.Command], options.Command]:
    """The option ``--metrics``, whose help starts with its `purpose`."""
    return click.option(
        "--metrics",
        multiple=True,
        metavar="LIST",
        help=f"{purpose} As ndcg,map,auc; FILE.py:NAME is a function of your own.",
    )


def _listed(words: Words) -> list[str]:
    """The distinct names of an option that may be given again, or with commas."""
    return list(dict.fromkeys(name.strip() for word in words for name in word.split(",")))


def is_own(value: object) -> bool:
    """Whether an option's value is ``FILE.py:NAME``."""
    return isinstance(value, str) and value.rpartition(":")[0].endswith(".py")


def _defined(text: str) -> Any:
    """What ``FILE.py:NAME`` stands for. The file is run."""
    file, _, name = text.rpartition(":")
    if not Path(file).is_file():
        raise ParameterError(f"There is no file {file} to take {name} from.")
    defined = runpy.run_path(file)
    if name not in defined:
        raise ParameterError(f"{file} defines no {name!r}.")
    return defined[name]


def with_own(value: Any) -> Any:
    """The user's function for ``FILE.py:NAME``, and any other value as it is."""
    return _defined(value) if is_own(value) else value


def metric_named(text: str) -> Metric:
    """A built-in metric, or for ``FILE.py:NAME`` the user's own."""
    from simnet.evaluation.choosing import as_metric

    return as_metric(with_own(text))


def metrics_named(words: Words) -> list[Metric] | None:
    """The metrics of ``--metrics``, or None if it is not given."""
    return [metric_named(text) for text in _listed(words)] or None


def _model_named(session: Session, text: str, changes: dict[str, Any]) -> sn.Recommender:
    """A built-in method or the user's own. A function gets those `changes` that it takes."""
    if not is_own(text):
        return session.method(text, ())
    own = _defined(text)
    if isinstance(own, sn.Recommender):
        return own
    if not callable(own):
        raise ParameterError(f"{text} must be a model, or a function as sn.Scorer takes.")
    taken = inspect.signature(own).parameters
    return sn.Scorer(own, **{key: value for key, value in changes.items() if key in taken})


def models_named(session: Session, names: Words, settings: Words) -> list[sn.Recommender]:
    """The methods, each with those of the settings that it has."""
    from simnet.evaluation.leaks import refuse_given_networks

    if session.saved is not None and not names:
        refuse_given_networks(session.saved)
    changes = {key: with_own(value) for key, value in parse_settings(settings).items()}
    models = [_model_named(session, name, changes) for name in _listed(names)]
    models = models or [session.method(None, ())]
    # A setting that no method lists goes to the first, which takes it or names the valid ones.
    unlisted = [key for key in changes if not any(key in model.settings for model in models)]
    models[0] = models[0].with_settings(**{key: changes[key] for key in unlisted})
    return [
        model.with_settings(**{key: changes[key] for key in changes if key in model.settings})
        for model in models
    ]


def models_and_baselines(
    session: Session, names: Words, settings: Words, ways: dict[str, Any]
) -> list[sn.Recommender]:
    """`models_named`. If none is named, a test by time also gets the simple lists to beat."""
    models = models_named(session, names, settings)
    if names or not is_by_time(ways):
        return models
    baselines = ["trending", "buy_again"] if ways["repeats"] else ["trending"]
    return models + [sn.method(name) for name in baselines if name != models[0].name]


def _given_split(session: Session, test_file: Path) -> Split:
    if session.filters:
        raise ParameterError(
            "Filters would change the training file alone. Filter before you split."
        )
    data = session.data
    # A like must mean the same in both files, whichever holds the highest rating.
    same: dict[str, Any] = {"min_rating": data.reading.min_rating}
    reading = data.reading.options | session.reading | same
    reading = {name: value for name, value in reading.items() if name not in _OF_THE_CATALOGUE}
    test = sn.read_interactions(test_file, **reading)
    note(f"{test_file.name}: {test.summary()}")
    return sn.splits.given(data, test)


def is_by_time(ways: dict[str, Any]) -> bool:
    """Whether the options ask for a test on what came after a moment."""
    return ways["by_time"] is not None or ways["rolling"] is not None


def _splits_by_time(data: sn.Interactions, ways: dict[str, Any]) -> list[Split]:
    share = _DEFAULT_SHARE if ways["by_time"] is None else ways["by_time"]
    window = None if ways["window"] is None else parse_value(ways["window"])
    if ways["rolling"] is None:
        return [sn.splits.by_time(data, share, repeats=ways["repeats"], window=window)]
    times = [parse_value(time) for time in _listed((ways["rolling"],))]
    is_count = len(times) == 1 and type(times[0]) is int
    if ways["by_time"] is not None and (window is not None or not is_count):
        raise ParameterError("These periods already have a size. Leave out --by-time.")
    cuts = times[0] if is_count else times
    return sn.splits.rolling(data, cuts, share, repeats=ways["repeats"], window=window)


def ways_given(ways: dict[str, Any]) -> list[str]:
    """The options that each choose a kind of split, of which there may be one."""
    given = [way for way, value in ways.items() if value is not None]
    given = [way for way in given if way not in ("window", "repeats")]
    if "rolling" in given and "by_time" in given:
        given.remove("by_time")
    if len(given) > 1:
        named = " and ".join(f"--{way.replace('_', '-')}" for way in given)
        raise ParameterError(f"Choose one way to split, not {named}.")
    if (ways["repeats"] or ways["window"] is not None) and not is_by_time(ways):
        raise ParameterError("--repeats and --window need --by-time or --rolling.")
    return given


def splits_asked(session: Session, ways: dict[str, Any]) -> list[Split]:
    """The splits that the options of `splits` ask for."""
    given = ways_given(ways)
    if is_by_time(ways):
        return _splits_by_time(session.data, ways)
    if "test" in given:
        return [_given_split(session, ways["test"])]
    if "holdout" in given:
        return [sn.splits.holdout(session.data, ways["holdout"], session.seed)]
    if "cold_items" in given:
        return [sn.splits.cold_items(session.data, ways["cold_items"], session.seed)]
    if "leave_last" in given:
        return [sn.splits.leave_last(session.data, ways["leave_last"], session.seed)]
    return sn.splits.kfold(session.data, ways["folds"] if given else _DEFAULT_FOLDS, session.seed)

"""The commands that measure and tune methods."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import simnet as sn
from simnet._runtime.files import FIGURE_SUFFIXES
from simnet.cli import options
from simnet.cli.options import Words
from simnet.cli.session import Session, note, parse_settings, parse_value, show
from simnet.errors import ParameterError

if TYPE_CHECKING:
    import pandas as pd

    from simnet.splits import Split


_experiment = options.together(
    click.option(
        "--method",
        "names",
        multiple=True,
        metavar="NAME",
        help="A method; give it again for more.  [default: balanced]",
    ),
    options.settings,
    click.option("--test", type=options.PATH, help="Test on this file, and train on FILE."),
    click.option("--folds", type=int, help="Cross-validate over this many folds.  [default: 10]"),
    click.option(
        "--holdout", type=float, metavar="SHARE", help="Test on a random share of the links."
    ),
    click.option(
        "--by-time", type=float, metavar="SHARE", help="Test on the latest share of the links."
    ),
    click.option("--leave-last", type=int, metavar="N", help="Test on each user's last N links."),
    click.option(
        "-n",
        "lengths",
        type=int,
        multiple=True,
        help="A list length; give it again for more.  [default: 20]",
    ),
    click.option("--per-fold", is_flag=True, help="One row for each fold, in place of means."),
    options.table,
)


def _models(session: Session, names: Words, settings: Words) -> list[sn.Recommender]:
    """Each setting goes to the methods that have it."""
    names = tuple(dict.fromkeys(name.strip() for listed in names for name in listed.split(",")))
    models, changes = (
        [session.method(name, ()) for name in names or [None]],
        parse_settings(settings),
    )
    for key, value in changes.items():
        if not any(key in model.settings for model in models):
            models[0].with_settings(**{key: value})  # raises, and lists the valid names
    own = [
        {key: value for key, value in changes.items() if key in model.settings} for model in models
    ]
    if session.saved is not None and not names:
        from simnet.evaluation.assessment import refuse_given_networks

        refuse_given_networks(session.saved)
    return [model.with_settings(**each) for model, each in zip(models, own, strict=True)]


def _splits(session: Session, **ways: Any) -> list[Split]:
    given = {way: value for way, value in ways.items() if value is not None} or {"folds": 10}
    if len(given) > 1:
        named = " and ".join(f"--{way.replace('_', '-')}" for way in given)
        raise ParameterError(f"Choose one way to split, not {named}.")
    ((way, value),), data, seed = given.items(), session.data, session.seed
    if way == "folds":
        return sn.splits.kfold(data, value, seed)
    if way == "holdout":
        return [sn.splits.holdout(data, value, seed)]
    if way == "by_time":
        return [sn.splits.by_time(data, value)]
    if way == "leave_last":
        return [sn.splits.leave_last(data, value, seed)]
    if session.filters:
        raise ParameterError(
            "Filters would change the training file alone. Filter before you split."
        )
    # A like must mean the same in both files, whichever holds the highest rating.
    same: dict[str, Any] = {"labels": None, "min_rating": data.reading.min_rating}
    test = sn.read_interactions(value, **(data.reading.options | session.reading | same))
    note(f"{value.name}: {test.summary()}")
    return [sn.splits.given(data, test)]


def _show_results(results: pd.DataFrame, per_fold: bool, output: Path | None, raw: bool) -> None:
    table = results if per_fold else sn.summarize(results)
    if results["fold"].nunique() == 1:
        table = table.loc[:, ~table.columns.str.endswith("_std")]
    if results["n"].nunique() == 1:
        table = table.drop(columns="n")
    if "parameter" in table:
        table = table.drop(columns="parameter").rename(
            columns={"value": results["parameter"].iloc[0]}
        )
    show(table, output, raw)


@click.command()
@options.reads_file
@_experiment
def evaluate(
    session: Session,
    names: Words,
    settings: Words,
    lengths: tuple[int, ...],
    per_fold: bool,
    output: Path | None,
    raw: bool,
    **ways: Any,
) -> None:
    """Measure methods on held-out links: one row for each method."""
    session.check_table_output(output)
    models, splits = _models(session, names, settings), _splits(session, **ways)
    results = sn.cross_validate(
        models, splits, seed=session.seed, n=lengths or 20, client=session.client
    )
    _show_results(results, per_fold, output, raw)


def _values(text: str) -> list[Any]:
    if ":" not in text:
        return [parse_value(value.strip()) for value in text.split(",")]
    bounds = [parse_value(bound) for bound in text.split(":")]
    numbers = len(bounds) == 3 and all(type(bound) in (int, float) for bound in bounds)
    if not numbers or not bounds[2] or not 0 <= (bounds[1] - bounds[0]) / bounds[2] <= 1000:
        raise ParameterError(
            f"--values takes 1,2,5 or FIRST:LAST:STEP of up to 1,000 steps; got {text!r}."
        )
    first, last, step = bounds
    return [round(first + at * step, 12) for at in range(int((last - first) / step + 1e-9) + 1)]


@click.command()
@options.reads_file
@click.option(
    "--parameter",
    required=True,
    metavar="KEY",
    help="The setting to vary, such as k, power or lam.",
)
@click.option("--values", required=True, metavar="LIST", help="As 1,2,5 or as FIRST:LAST:STEP.")
@click.option(
    "--plot", type=options.PATH, help="Also draw --metric to this .png, .svg or .pdf file."
)
@click.option("--metric", default="ndcg", show_default=True, help="The metric to draw.")
@_experiment
def sweep(
    session: Session,
    parameter: str,
    values: str,
    plot: Path | None,
    metric: str,
    names: Words,
    settings: Words,
    lengths: tuple[int, ...],
    per_fold: bool,
    output: Path | None,
    raw: bool,
    **ways: Any,
) -> None:
    """Measure methods at each value of one setting."""
    from simnet.errors import check_choice
    from simnet.evaluation.metrics import METRICS

    session.check_table_output(output)
    session.check_output(plot, FIGURE_SUFFIXES)
    check_choice("metric", metric, METRICS)
    parameter = parameter.replace("-", "_")
    models, points, splits = (
        _models(session, names, settings),
        _values(values),
        _splits(session, **ways),
    )
    results = sn.sweep(
        models, parameter, points, splits, seed=session.seed, n=lengths or 20, client=session.client
    )
    _show_results(results, per_fold, output, raw)
    if plot is not None:
        sn.plot.save(sn.plot.sweep(results, metric), plot)


@click.command()
@options.reads_file
@options.method
@click.option("--trials", type=int, default=40, show_default=True, help="How many settings to try.")
@click.option("--seconds", type=float, help="Start no new trials after this long.")
@click.option("--metric", default="ndcg", show_default=True, help="What to make best.")
@click.option("-n", type=int, default=20, show_default=True, help="The list length.")
@click.option(
    "--validation",
    type=float,
    default=0.2,
    show_default=True,
    help="The share of links to validate on.",
)
@click.option("--save", type=options.PATH, help="Save the best model, fitted on all of FILE.")
@options.table
def tune(
    session: Session,
    name: str | None,
    settings: Words,
    save: Path | None,
    output: Path | None,
    raw: bool,
    **budget: Any,
) -> None:
    """Search for a method's best settings. Gives the trials, the best first."""
    session.check_table_output(output)
    session.check_output(save)
    if save and output and save.resolve() == output.resolve():
        raise ParameterError("--save and -o must be different files.")
    model, trials = sn.tune(
        _models(session, (name,) if name else (), settings)[0],
        session.data,
        seed=session.seed,
        client=session.client,
        **budget,
    )
    if save is not None:
        model.save(save)
    show(trials, output, raw)
    note(f"Best: {model}" + (f", saved to {save}." if save else ""))


@click.command()
@click.argument("paper", type=click.Choice(["gan", "liu"]))
@options.reads_file
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    help="The folder for the report. Use it again to resume.",
)
@click.option(
    "--similarity", type=click.Choice(["cosine", "jaccard"]), help="For gan.  [default: cosine]"
)
@click.option(
    "--tables-only", is_flag=True, help="For gan: leave out the sweeps behind Figures 3 to 8."
)
@click.option(
    "-n", "lengths", type=int, multiple=True, help="For liu: a list length.  [default: 10, 20, 50]"
)
@click.option("--folds", type=int, help="[default: 10 for gan, 5 for liu]")
@click.option("--quick", is_flag=True, help="Fewer folds and fewer parameter values.")
def reproduce(
    session: Session,
    paper: str,
    out: Path,
    similarity: str | None,
    tables_only: bool,
    lengths: tuple[int, ...],
    **how: Any,
) -> None:
    """Repeat the experiments of Gan 2014 or of Liu et al. 2010, and write a report.

    Gan's sample is --sample-users 5000 --min-item-ratings 5.
    """
    if lengths if paper == "gan" else similarity or tables_only:
        raise ParameterError("--similarity and --tables-only are for gan, and -n is for liu.")
    for name in out.glob("*.csv") if out.is_dir() else ():
        if name.stem.startswith(
            ("results", "rank_s", "table", "claims", "headline", "similarities")
        ):
            session.check_output(name)
    how |= {"seed": session.seed, "source": session.file.name, "client": session.client}
    if paper == "gan":
        done = sn.reproduce.gan(
            session.data, out, similarity=similarity or "cosine", figures=not tables_only, **how
        )
    else:
        done = sn.reproduce.liu(session.data, out, n=lengths or (10, 20, 50), **how)
    show(done.tables["table2" if paper == "gan" else "headline"])
    note(f"Wrote {done.report}.")


COMMANDS = (evaluate, sweep, tune, reproduce)

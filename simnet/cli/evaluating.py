"""The commands that measure and tune methods."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import simnet as sn
from simnet._runtime.files import FIGURE_SUFFIXES
from simnet.cli import experiment, options
from simnet.cli.experiment import (
    is_own,
    metric_named,
    metrics_named,
    models_named,
    splits_asked,
    ways_given,
    with_own,
)
from simnet.cli.options import Words
from simnet.cli.session import Session, note, parse_value, show
from simnet.errors import ParameterError

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_LENGTH = 20
_MOST_STEPS = 1000
_measuring = options.together(
    experiment.methods,
    experiment.splits,
    experiment.lengths,
    experiment.metrics("What to measure, by default every metric."),
    click.option("--per-fold", is_flag=True, help="One row for each fold, in place of means."),
    options.table,
)


def _summary(results: pd.DataFrame) -> pd.DataFrame:
    summary = sn.summarize(results)
    if results["fold"].nunique() > 1:
        return summary
    return summary[[name for name in summary if name in results]]


def _show_results(table: pd.DataFrame, output: Path | None, raw: bool) -> None:
    """Show a table without the columns that only repeat what was asked for."""
    if "parameter" in table:
        parameter = table["parameter"].iloc[0]
        table = table.drop(columns="parameter").rename(columns={"value": parameter})
    # A table for a paper must say how long its lists are.
    is_for_a_paper = output is not None and output.suffix.lower() == ".tex"
    if table["n"].nunique() == 1 and not is_for_a_paper:
        table = table.drop(columns="n")
    show(table, output, raw)


@click.command()
@options.reads_file
@_measuring
@click.option(
    "--confidence",
    type=float,
    metavar="LEVEL",
    help="Give each mean a confidence interval over users, at a level such as 0.95.",
)
def evaluate(
    session: Session,
    names: Words,
    settings: Words,
    lengths: tuple[int, ...],
    metrics: Words,
    per_fold: bool,
    confidence: float | None,
    output: Path | None,
    raw: bool,
    **ways: Any,
) -> None:
    """Measure methods on held-out links: one row for each method."""
    session.check_table_output(output)
    if per_fold and confidence is not None:
        raise ParameterError("Give --per-fold or --confidence, not both.")
    common: dict[str, Any] = {
        "metrics": metrics_named(metrics),
        "n": lengths or _DEFAULT_LENGTH,
        "seed": session.seed,
    }
    models = experiment.models_and_baselines(session, names, settings, ways)
    splits = splits_asked(session, ways)
    if confidence is not None:
        table = sn.confidence_intervals(
            models, splits, confidence=confidence, client=session.client, **common
        )
    else:
        results = sn.cross_validate(models, splits, client=session.client, **common)
        table = results if per_fold else _summary(results)
    _show_results(table, output, raw)


@click.command()
@options.reads_file
@experiment.methods
@experiment.splits
@experiment.lengths
@experiment.metrics("What to test, by default ndcg.")
@click.option("--ranks", is_flag=True, help="Make Gan's test of ranks, in place of --metrics.")
@options.table
def compare(
    session: Session,
    names: Words,
    settings: Words,
    lengths: tuple[int, ...],
    metrics: Words,
    ranks: bool,
    output: Path | None,
    raw: bool,
    **ways: Any,
) -> None:
    """Test whether one method is better than another, user by user."""
    session.check_table_output(output)
    if ranks and metrics:
        raise ParameterError("Give --ranks or --metrics, not both.")
    chosen = None if ranks else metrics_named(metrics or ("ndcg",))
    tests = sn.compare(
        experiment.models_and_baselines(session, names, settings, ways),
        splits_asked(session, ways),
        seed=session.seed,
        n=lengths or _DEFAULT_LENGTH,
        metrics=chosen,
        client=session.client,
    )
    show(tests, output, raw)


def _values(text: str, option: str) -> list[Any]:
    """The values of a list such as 1,2,5, or of a range FIRST:LAST:STEP."""
    words = [word.strip() for word in text.split(",")]
    if ":" not in text or any(map(is_own, words)):
        return [with_own(parse_value(word)) for word in words]
    bounds = [parse_value(bound) for bound in text.split(":")]
    if len(bounds) == 3 and all(type(bound) in (int, float) for bound in bounds) and bounds[2]:
        first, last, step = bounds
        steps = (last - first) / step
        if 0 <= steps <= _MOST_STEPS:
            # The margin and the rounding undo the error of steps such as 0.1.
            return [round(first + at * step, 12) for at in range(int(steps + 1e-9) + 1)]
    raise ParameterError(
        f"{option} takes 1,2,5 or FIRST:LAST:STEP of up to {_MOST_STEPS:,} steps; got {text!r}."
    )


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
@click.option("--metric", help="The metric to draw.  [default: ndcg, or the first of --metrics]")
@_measuring
def sweep(
    session: Session,
    parameter: str,
    values: str,
    plot: Path | None,
    metric: str | None,
    names: Words,
    settings: Words,
    lengths: tuple[int, ...],
    metrics: Words,
    per_fold: bool,
    output: Path | None,
    raw: bool,
    **ways: Any,
) -> None:
    """Measure methods at each value of one setting."""
    from simnet.evaluation.choosing import goal_and_metrics

    session.check_table_output(output)
    session.check_output(plot, FIGURE_SUFFIXES)
    listed = metrics_named(metrics)
    default = listed[0] if listed else "ndcg"
    drawn, chosen = goal_and_metrics(metric_named(metric) if metric else default, listed)
    points = _values(values, "--values")
    results = sn.sweep(
        models_named(session, names, settings),
        parameter.replace("-", "_"),
        points,
        splits_asked(session, ways),
        seed=session.seed,
        n=lengths or _DEFAULT_LENGTH,
        metrics=chosen,
        client=session.client,
    )
    _show_results(results if per_fold else _summary(results), output, raw)
    if plot is not None:
        sn.plot.save(sn.plot.sweep(results, drawn.name), plot)


def _space(pairs: Words) -> dict[str, list[Any]] | None:
    """The values to try that ``--space KEY=LIST`` gives, or None for the method's own."""
    space = {}
    for pair in pairs:
        key, _, values = pair.partition("=")
        if not values:
            raise ParameterError(f"--space takes KEY=LIST, such as k=20,50; got {pair!r}.")
        space[key.strip().replace("-", "_")] = _values(values, "--space")
    return space or None


@click.command()
@options.reads_file
@options.method
@click.option(
    "--space",
    multiple=True,
    metavar="KEY=LIST",
    help="Try these values, as k=20,50 or k=10:50:10; repeat for more settings.",
)
@click.option("--trials", type=int, default=40, show_default=True, help="How many settings to try.")
@click.option("--seconds", type=float, help="Start no new trials after this long.")
@click.option("--metric", default="ndcg", show_default=True, help="What to make best.")
@experiment.metrics("What else to report, by default every metric.")
@click.option("-n", type=int, default=20, show_default=True, help="The list length.")
@click.option(
    "--validation",
    type=float,
    metavar="SHARE",
    help="Validate on a random share of the links.  [default: the latest 0.1 if the method uses "
    "dates, else a random 0.2]",
)
@experiment.splits_by_time
@click.option("--save", type=options.PATH, help="Save the best model, fitted on all of FILE.")
@options.table
def tune(
    session: Session,
    name: str | None,
    settings: Words,
    space: Words,
    trials: int,
    seconds: float | None,
    metric: str,
    metrics: Words,
    n: int,
    save: Path | None,
    output: Path | None,
    raw: bool,
    **ways: Any,
) -> None:
    """Search for a method's best settings. Gives the trials, the best first."""
    session.check_table_output(output)
    session.check_output(save)
    if save and output and save.resolve() == output.resolve():
        raise ParameterError("--save and -o must be different files.")
    given = ways_given(ways)
    validation: dict[str, Any] = {}
    if given:
        is_share = given == ["validation"]
        validation["validation"] = ways["validation"] if is_share else splits_asked(session, ways)
    model, table = sn.tune(
        models_named(session, (name,) if name else (), settings)[0],
        session.data,
        space=_space(space),
        trials=trials,
        seconds=seconds,
        metric=metric_named(metric),
        metrics=metrics_named(metrics),
        n=n,
        seed=session.seed,
        client=session.client,
        **validation,
    )
    if save is not None:
        model.save(save)
    show(table, output, raw)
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
    folds: int | None,
    quick: bool,
) -> None:
    """Repeat the experiments of Gan 2014 or of Liu et al. 2010, and write a report.

    Gan's sample is --sample-users 5000 --min-item-ratings 5.
    """
    of_the_other_paper = lengths if paper == "gan" else similarity or tables_only
    if of_the_other_paper:
        raise ParameterError("--similarity and --tables-only are for gan, and -n is for liu.")
    data = session.data
    common: dict[str, Any] = {
        "folds": folds,
        "quick": quick,
        "seed": session.seed,
        "source": session.file.name,
        "client": session.client,
    }
    if paper == "gan":
        similarity = similarity or "cosine"
        done = sn.reproduce.gan(data, out, similarity=similarity, figures=not tables_only, **common)
    else:
        done = sn.reproduce.liu(data, out, n=lengths or (10, 20, 50), **common)
    show(done.tables["table2" if paper == "gan" else "headline"])
    note(f"Wrote {done.report}.")


COMMANDS = (evaluate, compare, sweep, tune, reproduce)

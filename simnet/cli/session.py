"""What every command shares: its input, its output, and how it ends."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import simnet as sn
from simnet.errors import OutputError, ParameterError, SimnetError, SimnetWarning

if TYPE_CHECKING:
    import pandas as pd

# Messages name Python's keywords. These are the options that stand for them here.
_OPTIONS = {
    name: f"--{name.replace('_', '-')}" for name in ("min_rating", "format", "encoding", "sheet")
} | {"user": "--user-column", "item": "--item-column"}
_OPTIONS |= {name: f"--{name}-column" for name in ("rating", "count", "timestamp")}
_PHRASES = {
    "dayfirst=True": "--dayfirst",
    "dayfirst=False": "--monthfirst",
    "rating=False": "--rating-column none",
    "timestamp=False": "--timestamp-column none",
    ", or k.": ", or k (-k in network and draw, else --set k=N).",
    "give raw=True": "give --raw",
}


def in_options(message: object) -> str:
    """A message with Python's keywords spelled as options."""
    text = str(message)
    for phrase, option in _PHRASES.items():
        text = text.replace(phrase, option)
    keyword = re.compile(rf"(?<=\s)({'|'.join(_OPTIONS)})=(?=([\w'-])?)")
    return keyword.sub(lambda match: _OPTIONS[match[1]] + " " * bool(match[2]), f" {text}")[1:]


def note(message: object) -> None:
    click.echo(message, err=True)


class Commands(click.Group):
    """Turns a user's mistake into a short message and exit status 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("always", SimnetWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"Note: {in_options(message)}")
            try:
                return super().invoke(ctx)
            except SimnetError as error:
                note(f"Error: {in_options(error)}")
            except MemoryError:
                note("Error: out of memory. Prune the network more, or use --sample-users.")
            except KeyboardInterrupt:
                note("Interrupted.")
                raise click.exceptions.Exit(130) from None
        raise click.exceptions.Exit(2)


def parse_value(text: str) -> Any:
    """A setting as typed: a number, true, false, none, or a word."""
    words = {"true": True, "false": False, "none": None}
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return words.get(text.lower(), text)


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    for pair in pairs:
        if "=" not in pair:
            raise ParameterError(f"--set takes KEY=VALUE, such as k=50; got {pair!r}.")
    parts = (pair.split("=", 1) for pair in pairs)
    return {key.strip().replace("-", "_"): parse_value(value.strip()) for key, value in parts}


@dataclass
class Session:
    """One command's input, read only when it is needed."""

    file: Path
    reading: dict[str, Any]
    filters: dict[str, Any]
    seed: int
    scheduler: str | None
    resources: ExitStack
    other_inputs: list[Path] = field(default_factory=list)

    @cached_property
    def client(self) -> Any:
        if self.scheduler is None:
            return None
        from simnet._runtime.cluster import connect

        return self.resources.enter_context(connect(self.scheduler))

    @cached_property
    def saved(self) -> sn.Recommender | None:
        """The model that FILE holds, if it is one."""
        from simnet.recommenders.storage import is_model_file

        if not is_model_file(self.file) and self.file.suffix != ".simnet":
            return None
        has_test = click.get_current_context().params.get("test") is not None
        # How to read a test file may still be said, but not what a like is.
        reading = [
            name for name in self.reading if not has_test or name in ("min_rating", "labels")
        ]
        if given := [*reading, *self.filters]:
            raise ParameterError(
                f"{self.file} is a saved model and holds its own data. Leave out the options "
                f"for reading ({', '.join(given)})."
            )
        return sn.load(self.file)

    @cached_property
    def data(self) -> sn.Interactions:
        if self.saved is not None:
            data = self.saved.data
        else:
            data, filters = sn.read_interactions(self.file, **self.reading), dict(self.filters)
            if (size := filters.pop("sample_users", None)) is not None:
                data = data.sample_users(size, self.seed)
            data = data.filter(**filters) if filters else data
        if click.get_current_context().command.name != "info":
            note(f"{self.file.name}: {data.summary()}")
        return data

    def method(self, name: str | None, settings: Sequence[str]) -> sn.Recommender:
        """The method asked for; by default the saved model's, or the default one."""
        model = self.saved if self.saved and name is None else sn.method(*filter(None, [name]))
        if model is not self.saved and "seed" in model.settings:
            model = model.with_settings(seed=self.seed)
        return model.with_settings(**parse_settings(settings)) if settings else model

    def fitted(
        self, name: str | None, settings: Sequence[str], network: Path | None
    ) -> sn.Recommender:
        """The saved model as it is, or else the method fitted on the data."""
        model, data = self.method(name, settings), self.data
        graphs = self.saved.given_networks if self.saved and settings and name is None else {}
        if network is not None:
            if not isinstance(model, sn.BalancedWalk | sn.RandomWalk | sn.Vote):
                raise ParameterError(
                    f"{model.name} takes no --network. Choose balanced, rwnn or usnn."
                )
            graphs = model.given_networks | graphs | {"network": sn.read_graphml(network)}
        if model.is_fitted and not graphs:
            return model
        return model.fit(data, client=self.client, **graphs)

    def check_output(self, path: Path | None, suffixes: Sequence[str] | None = None) -> None:
        """Refuse, before any work, an output that is an input or that cannot be written."""
        if path is None:
            return
        for source in filter(None, [self.file, self.reading.get("labels"), *self.other_inputs]):
            inside = (
                source.is_dir() and path.is_file() and path.resolve().parent == source.resolve()
            )
            if inside or (path.exists() and source.exists() and path.samefile(source)):
                raise OutputError(f"{path} is an input of this command. Choose another output.")
        if suffixes and path.suffix.lower() not in suffixes:
            raise ParameterError(
                f"The output's name must end in one of: {', '.join(filter(None, suffixes))}."
            )
        if not path.resolve().parent.is_dir():
            raise OutputError(f"Cannot write {path}: its folder does not exist.")

    def check_table_output(self, path: Path | None) -> None:
        from simnet.export.tables import TABLE_SUFFIXES

        self.check_output(path, (*TABLE_SUFFIXES, ""))


def show(table: pd.DataFrame, output: Path | None = None, raw: bool = False) -> None:
    """Write a table to `output`, or else print it: aligned on a terminal, and CSV in a pipe."""
    from simnet.export import tables

    if output is not None:
        tables.write_table(table, output, raw=raw)
        return
    try:
        if sys.stdout.isatty():
            click.echo(tables.aligned(table))
        else:
            tables.write_csv(table, sys.stdout.buffer, raw=raw)
        sys.stdout.flush()
    except OSError as error:
        # Python would otherwise fail again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OutputError(f"Cannot write the output: {error.strerror}.") from error

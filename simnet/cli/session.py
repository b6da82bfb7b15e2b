"""What every command shares: its input, its output, and how it ends."""

from __future__ import annotations

import errno
import io
import os
import re
import shlex
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import simnet as sn
from simnet._runtime import address_space
from simnet.errors import OutputError, ParameterError, SimnetError, SimnetWarning

if TYPE_CHECKING:
    import pandas as pd

_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEAR_THE_CAP = 64 * 2**20

# Messages name Python's keywords. These are the options that stand for them here.
_OPTIONS = {
    "min_rating": "--min-rating",
    "format": "--format",
    "encoding": "--encoding",
    "sheet": "--sheet",
    "user": "--user-column",
    "item": "--item-column",
    "rating": "--rating-column",
    "count": "--count-column",
    "timestamp": "--timestamp-column",
    "split_items": "--split-items",
    "guests": "--guests",
    "where": "--where",
}
_PHRASES = {
    "dayfirst=True": "--dayfirst",
    "dayfirst=False": "--monthfirst",
    "rating=False": "--rating-column none",
    "timestamp=False": "--timestamp-column none",
    ", or k.": ", or k (-k in network and draw, else --set k=N).",
    "give raw=True": "give --raw",
    "count=False": "--count-column none",
    "split_items=False": "--split-items none",
    "guests=False": "--guests none",
    "transpose=True": "--transpose",
}
_KEYWORD = re.compile(rf"(?<!\S)(?P<name>{'|'.join(_OPTIONS)})=(?=(?P<value>[\w'-])?)")
_WHERE = re.compile(r"where=\{'(?P<column>.*?)': \[(?P<values>.*?)\]\}")
# The options for reading that name a file.
_SIDE_FILES = ("labels", "user_attributes", "item_attributes")


def _as_where_option(where: re.Match[str]) -> str:
    values = [value.strip("'\"") for value in where["values"].split(", ")]
    conditions = [shlex.quote(f"{where['column']}={value}") for value in values]
    return " ".join(f"--where {condition}" for condition in conditions)


def _as_option(keyword: re.Match[str]) -> str:
    option = _OPTIONS[keyword["name"]]
    return f"{option} " if keyword["value"] else option


def in_options(message: object) -> str:
    """A message with Python's keywords spelled as options."""
    text = _WHERE.sub(_as_where_option, str(message))
    for phrase, option in _PHRASES.items():
        text = text.replace(phrase, option)
    return _KEYWORD.sub(_as_option, text)


def note(message: object) -> None:
    click.echo(message, err=True)


def _write_any_text() -> None:
    """Let the standard streams take every character, whatever the system's encoding.

    Files and pipes get UTF-8, as tables do. A terminal keeps its encoding, and shows an escape
    for a character that it lacks.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _abandon_output() -> None:
    """Python would otherwise fail again when it flushes on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _message_for(error: Exception) -> str | None:
    """What to tell the user, or None if `error` is a fault of simnet's."""
    if isinstance(error, SimnetError):
        return in_options(error)
    if isinstance(error, OSError) and error.errno in _DISK_IS_FULL:
        _abandon_output()
        return f"Cannot write the output: {error.strerror}."
    # Near the cap, libraries fail in many ways: one cannot be loaded, or cannot start a thread.
    room = address_space.room()
    if room is not None and (isinstance(error, MemoryError) or room < _NEAR_THE_CAP):
        return str(address_space.too_tight("This work"))
    if isinstance(error, MemoryError):
        return "out of memory. Prune the network more, or use --sample-users."
    return None


class Commands(click.Group):
    """Turns a user's mistake into a short message and exit status 2."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        _write_any_text()
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("always", SimnetWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"Note: {in_options(message)}")
            try:
                if set(ctx.args).isdisjoint(ctx.help_option_names):
                    address_space.load_libraries()
                return super().invoke(ctx)
            except KeyboardInterrupt:
                note("Interrupted.")
                raise click.exceptions.Exit(130) from None
            except (click.ClickException, click.exceptions.Exit):
                raise
            except Exception as error:
                message = _message_for(error)
                if message is None:
                    raise
        note(f"Error: {message}")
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
    """The settings that ``--set KEY=VALUE`` gives, under their Python names."""
    settings = {}
    for pair in pairs:
        if "=" not in pair:
            raise ParameterError(f"--set takes KEY=VALUE, such as k=50; got {pair!r}.")
        key, value = pair.split("=", 1)
        settings[key.strip().replace("-", "_")] = parse_value(value.strip())
    return settings


def _would_overwrite(output: Path, source: Path) -> bool:
    """Whether `output` is the file `source` or a file in that folder, under any name."""
    # Readers and writers expand a leading ~ that the shell has left, as in --labels=~/titles.csv.
    output = Path(os.path.expanduser(output))  # noqa: PTH111
    source = Path(os.path.expanduser(source))  # noqa: PTH111
    # What cannot be looked at fails with its own message, when it is read or written.
    with suppress(OSError):
        if output.is_file():
            # The parts of a Parquet data set may lie in folders of their own.
            inputs = (
                [*source.iterdir(), *source.rglob("*.parquet")] if source.is_dir() else [source]
            )
            return any(file.is_file() and output.samefile(file) for file in inputs)
    return False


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
        fixed = ("min_rating", *_SIDE_FILES)
        reading = [name for name in self.reading if not has_test or name in fixed]
        given = [*reading, *self.filters]
        if given:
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
            data = sn.read_interactions(self.file, **self.reading)
            filters = dict(self.filters)
            sample_size = filters.pop("sample_users", None)
            if sample_size is not None:
                data = data.sample_users(sample_size, self.seed)
            if filters:
                data = data.filter(**filters)
        if click.get_current_context().command.name != "info":
            note(f"{self.file.name}: {data.summary()}")
        return data

    def method(self, name: str | None, settings: Sequence[str]) -> sn.Recommender:
        """The method asked for; by default the saved model's, or the default one."""
        if self.saved is not None and name is None:
            model = self.saved
        else:
            model = sn.method(name) if name else sn.method()
            if "seed" in model.settings:
                model = model.with_settings(seed=self.seed)
        return model.with_settings(**parse_settings(settings)) if settings else model

    def fitted(
        self, name: str | None, settings: Sequence[str], network: Path | None
    ) -> sn.Recommender:
        """The saved model as it is, or else the method fitted on the data."""
        model = self.method(name, settings)
        data = self.data
        # A saved model with changed settings is fitted anew, on the networks that it was given.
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
        from simnet._runtime.files import check_writable

        side_files = [self.reading[name] for name in _SIDE_FILES if name in self.reading]
        for source in [self.file, *side_files, *self.other_inputs]:
            if _would_overwrite(path, source):
                raise OutputError(f"{path} is an input of this command. Choose another output.")
        if suffixes and path.suffix.lower() not in suffixes:
            raise ParameterError(
                f"The output's name must end in one of: {', '.join(filter(None, suffixes))}."
            )
        check_writable(path)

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
        _abandon_output()
        if not isinstance(error, BrokenPipeError):
            raise OutputError(f"Cannot write the output: {error.strerror}.") from error

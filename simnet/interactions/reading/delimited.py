"""Delimited text: choose the delimiter from the first lines, then let Arrow parse it all."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from simnet._runtime.blocks import thread_count
from simnet.errors import InputError
from simnet.interactions.reading.table import OTHER_FORMATS, Layout, Table, find_layout

# Stands in for "::" and for runs of spaces, as parsers take one character.
_UNIT = "\x1f"
_DELIMITERS = ("::", "\t", ";", "|", ",", " ")
_SAMPLE_BYTES = 2**18
_SAMPLE_ROWS = 200
_SPACES = re.compile(rb'("[^"\n]*")|[ \t]+')


def _with_inner_quotes(text: bytes, mark: bytes) -> bytes:
    """Quote cells such as ``"Weird Al" Yankovic``, whose quotation marks are part of them."""
    escaped = re.escape(mark)
    inner = rb'"[^"\n%b]+" *[^" \n%b][^\n%b]*' % (escaped, escaped, escaped)
    # Arrow's search is many times faster than Python's, and nearly always finds nothing.
    pattern = rb"(^|[\n%b])%b" % (escaped, inner)
    if not pc.match_substring_regex(pa.scalar(text, pa.large_binary()), pattern.decode()).as_py():
        return text
    whole = rb'"[^"]*(?:""[^"]*)*" *(?![^\n%b])' % escaped
    cell = rb"(?<![^\n%b])(?:(%b)|%b)" % (escaped, whole, inner)
    return re.sub(cell, lambda found: found[1] or b'"%b"' % found[0].replace(b'"', b'""'), text)


@dataclass(frozen=True)
class Delimited:
    """Text, and how it is split into cells."""

    source: str
    text: bytes
    delimiter: str
    quoted: bool = True
    escape: str | None = None

    @classmethod
    def split_by(cls, source: str, text: bytes, delimiter: str) -> Delimited:
        """Prepare `text` for parsers, which take one character as the delimiter."""
        mark = delimiter.encode()
        if delimiter == "::":
            quoted = re.search(rb'(?m)^"[^"\n]*"::', text[:_SAMPLE_BYTES]) is not None
            return cls(source, text.replace(mark, _UNIT.encode()), _UNIT, quoted)
        if delimiter == " ":
            if any(odd in b"\n" + text + b"\n" for odd in (b"  ", b"\t", b" \n", b"\n ")):
                trimmed = b"\n".join(line.strip(b" \t") for line in text.split(b"\n"))
                text = _SPACES.sub(lambda match: match[1] or b" ", trimmed)
        elif b'"' in text and mark + b' "' in text[:_SAMPLE_BYTES]:
            padded = rb'("(?:[^"]|"")*")|' + re.escape(mark) + rb' +(?=")'
            text = re.sub(padded, lambda match: match[1] or mark, text)
        escaped = b"\\" in text and re.search(rb'\\"[^"\n' + re.escape(mark) + b"]", text)
        if escaped:
            return cls(source, text, delimiter, escape="\\")
        requoted = _with_inner_quotes(text, mark) if b'"' in text else text
        # Many programs write tabs and never quote, so that every quotation mark is text.
        if delimiter == "\t" and requoted != text and not re.match(rb'\s*"[^"]*"\t', text):
            return cls(source, text, delimiter, quoted=False)
        return cls(source, requoted, delimiter)

    def rows(self, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line that it starts on. Slow: for samples and for locating errors."""
        # The module's limit on a cell is for the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), min(len(self.text), 2**31 - 1)))
        reader = csv.reader(
            io.TextIOWrapper(io.BytesIO(self.text), "utf-8", "ignore", newline="\n"),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            escapechar=self.escape,
            strict=strict,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{self.source}, line {line}: a quotation mark is not closed where its cell ends."
            ) from None

    def table(self, layout: Layout) -> Table:
        """Parse every row from the start of the data."""
        start = next(islice(self.rows(), layout.start, None), None)
        if start is None:
            raise InputError(f"{self.source} has a header and no rows.")
        offset = 0
        for _ in range(start[0] - 1):
            offset = self.text.index(b"\n", offset) + 1
        names = [str(column) for column in range(layout.width)]
        try:
            parsed = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.text)[offset:]),
                arrow_csv.ReadOptions(
                    column_names=names, use_threads=thread_count() > 1, block_size=2**22
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char='"' if self.quoted else False,
                    escape_char=self.escape or False,
                    newlines_in_values=b'"' in self.text,
                    invalid_row_handler=lambda row: "skip" if self._is_void(row.text) else "error",
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid as error:
            raise self._malformed(layout) or InputError(f"{self.source}: {error}") from None
        # An unclosed quote in the last column would silently swallow the rows after it.
        if b'"' in self.text and pc.any(pc.match_substring(parsed.columns[-1], "\n")).as_py():
            sum(1 for _ in self.rows(strict=True))
        cells = parsed.to_pandas(types_mapper=pd.ArrowDtype).set_axis(range(layout.width), axis=1)

        def place(record: int) -> str:
            rows = islice(self.rows(), layout.start, None)
            lines = (line for line, row in rows if len(row) == layout.width)
            return f"line {next(islice(lines, record, None), '?')}"

        return Table(self.source, cells, layout.header, place, layout.notes)

    def _is_void(self, line: str) -> bool:
        """Whether a line of the wrong width is blank, a comment, or a fence around pasted text."""
        return not line.strip(self.delimiter + ' \t"\x1a') or line.startswith(("# ", "% ", "```"))

    def _malformed(self, layout: Layout) -> InputError | None:
        for line, row in islice(self.rows(), layout.start, None):
            shown = self.delimiter.join(row)
            if len(row) != layout.width and not self._is_void(shown):
                hint = "" if layout.named else f" {OTHER_FORMATS}"
                return InputError(
                    f"{self.source}, line {line}: expected {layout.width} fields and found "
                    f"{len(row)}: {shown.replace(_UNIT, '::')[:60]!r}.{hint}"
                )
        return None


def best_split(source: str, text: bytes, given: Collection[str] = ()) -> tuple[Delimited, Layout]:
    """The delimiter that makes the best table of the first lines."""
    sample = text[: text.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    choices = []
    for order, delimiter in enumerate(_DELIMITERS):
        if delimiter.encode() not in sample:
            continue
        grid: list[list[str]] = []
        with suppress(InputError):  # the full parse reports it, if this delimiter wins
            rows = Delimited.split_by(source, sample, delimiter).rows()
            grid.extend(row for _, row in islice(rows, _SAMPLE_ROWS))
        layout = find_layout(grid, given)
        if layout:
            regular = layout.regularity >= 0.5
            spaces = delimiter == " "
            # Spaces and commas also occur inside cells; tabs and "::" hardly ever.
            sure = delimiter in ("::", "\t")
            quality = (regular and not spaces, layout.named, regular, sure, layout.regularity)
            choices.append(((*quality, layout.width, -order), delimiter, layout))
    if not choices:
        if not text.strip():
            raise InputError(f"{source} is empty.")
        raise InputError(
            f"{source} has only one column on most lines. Expected a user and an item on each, "
            f"separated by a comma, tab, semicolon, pipe, '::' or space. {OTHER_FORMATS}"
        )
    _, delimiter, layout = max(choices, key=lambda choice: choice[0])
    return Delimited.split_by(source, text, delimiter), layout

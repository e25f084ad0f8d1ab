"""What `puffer-sim fit` prints and saves, for one response or several."""

import json
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import click

from puffer_sim.applied import findings, saved_fit
from puffer_sim.applied.analysis import Analysis
from puffer_sim.cli.terminal import echo_table
from puffer_sim.report.tables import Table, as_csv
from puffer_sim.study.store.files import require_not_inputs, write_whole

_LINE_WIDTH = 100


class _Done(NamedTuple):
    """What is kept of an analysis, so that its X can be let go."""

    reading: str
    notes: list[str]
    choice: str
    table: Table
    sentences: list[str]
    numbers: dict[str, list[Any]]
    record: dict[str, Any] | None


class Output:
    def __init__(
        self,
        responses: list[str],
        out: Path | None,
        inputs: list[Path],
        options: dict[str, Any],
        *,
        as_json: bool,
    ) -> None:
        self._responses, self._out, self._options = responses, out, options
        self._digests = list(map(saved_fit.name_and_digest, inputs)) if out else []
        self._as_json, self._has_several = as_json, len(responses) > 1
        self.done: dict[str, _Done] = {}
        self._written: list[Path] = []
        self._folders: dict[str, Path] = {}
        if out:
            for name in responses:
                own = saved_fit.subfolder(name, self._folders.values()) if self._has_several else ""
                self._folders[name] = out / own
            folders = [out, *self._folders.values()]
            require_not_inputs(
                [each / name for each in folders for name in saved_fit.FILES], inputs
            )

    def add(self, analysis: Analysis) -> None:
        data, name = analysis.data, str(analysis.dataset.response)
        self.done[name] = _Done(
            f"Read {data.n:,} rows and {data.p:,} predictors; the response is {name}.",
            analysis.notes(),
            findings.choice(analysis),
            findings.table(analysis),
            list(findings.sentences(analysis)),
            analysis.table(),
            analysis.to_json() if self._as_json else None,
        )
        if self._out:
            options = {**self._options, "response": name}
            written = saved_fit.save(analysis, self._folders[name], self._digests, options)
            self._written += [self._folders[name]] if self._has_several else written

    def echo(self) -> None:
        done = {name: self.done[name] for name in self._responses}
        if self._as_json:
            records = {name: each.record for name, each in done.items()}
            whole = {"responses": records} if self._has_several else records[self._responses[0]]
            click.echo(json.dumps(whole, indent=2))
        else:
            self._echo_text(done)
        if self._out and self._has_several:
            # A logistic fit has one more column, which is the last.
            header = ["response", *max((each.numbers for each in done.values()), key=len)]
            rows = (
                [name, *row, None][: len(header)]
                for name, each in done.items()
                for row in zip(*each.numbers.values(), strict=True)
            )
            self._written.insert(0, self._out / "coefficients.csv")
            write_whole(self._written[0], as_csv(header, rows))
            (self._out / "fit.json").unlink(missing_ok=True)  # `predict` would take it for these
        if self._out:
            click.echo(f"Wrote {', '.join(map(str, self._written))}", err=self._as_json)

    def _echo_text(self, done: dict[str, _Done]) -> None:
        notes = [f"  {note}" for note in _merged({k: each.notes for k, each in done.items()})]
        first = done[self._responses[0]]
        heading, tables = [first.reading, *notes, first.choice], [first.table]
        if self._has_several:
            heading = [*(f"{each.reading} {each.choice}" for each in done.values()), *notes]
            by_header: dict[tuple[str, ...], list[list[str]]] = {}
            for name, each in done.items():
                rows = by_header.setdefault(tuple(each.table.header), [])
                rows += [[name, *row] for row in each.table.rows]
            tables = [Table(["response", *header], rows, 2) for header, rows in by_header.items()]
        click.echo("\n".join(heading) + "\n")
        for table in tables:
            echo_table(table)
            click.echo()
        wrapper = textwrap.TextWrapper(_LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
        for sentence in _merged({name: each.sentences for name, each in done.items()}):
            click.echo(wrapper.fill(sentence))


def _merged(lines: dict[str, list[str]]) -> list[str]:
    """Those that every response has, once; then the others, each under its response's name."""
    shared = [line for line in next(iter(lines.values())) if all(line in v for v in lines.values())]
    own = [f"{name}: {line}" for name, each in lines.items() for line in each if line not in shared]
    return shared + own

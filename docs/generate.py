"""Rewrite the generated parts of the manual.

With no argument: the config and command references. With a results folder: the verdicts.
"""

import re
import sys
import textwrap
from pathlib import Path

import click

from puffer_sim import load_results
from puffer_sim.cli import cli
from puffer_sim.report.claims import judge
from puffer_sim.report.document import claim_table, escape_markdown
from puffer_sim.study.config import catalogue, maths
from puffer_sim.study.config.schema import Claim, Config, Page, Plot
from puffer_sim.study.config.source import shipped_configs

DOCS = Path(__file__).parent


def filled(page, name, text):
    """The page with `text` between the markers `<!-- name -->` and `<!-- end -->`."""
    block = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    content, count = block.subn(lambda _: f"{text}\n", (DOCS / page).read_text("utf-8"), count=1)
    assert count == 1, f"{page} has no block {name}"
    return content


def fill(page, name, text):
    (DOCS / page).write_text(filled(page, name, text), "utf-8", newline="\n")


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def prose(text):
    """Escaped, but for its code spans."""
    parts = re.split("(`.*?`)", text)
    return "".join(p if p[:1] == "`" else re.sub(r"[|*<>]", r"\\\g<0>", p) for p in parts)


def keys(model):
    rows = [
        [f"`{catalogue.parameter(k, f)}`", prose(f.description)]
        for k, f in model.model_fields.items()
    ]
    return table(["Key", "Meaning"], rows)


def components():
    sections = []
    for family in catalogue.ORDER:
        rows = [
            [f"`{kind}`", "<br>".join(f"`{each}`" for each in parameters), prose(description)]
            for kind, parameters, description in catalogue.entries(family)
            if catalogue.FAMILIES[family].kinds[kind].is_built_in()
        ]
        sections.append(
            f"### {family.capitalize()}\n\n{table(['Kind', 'Parameters', 'Meaning'], rows)}"
        )
    return "\n\n".join(sections)


def maths_commands():
    return "```text\n" + textwrap.fill(" ".join(maths.COMMANDS), 110) + "\n```"


def commands():
    root, sections = click.Context(cli, info_name="puffer-sim"), []
    for name, command in cli.commands.items():
        context = click.Context(command, root, name, terminal_width=100, help_option_names=[])
        sections.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```")
    return "\n\n".join(sections)


def references():
    yield "configs.md", "keys", keys(Config)
    yield "figures.md", "plot", keys(Plot)
    yield "figures.md", "figure", keys(Page)
    yield "figures.md", "maths", maths_commands()
    yield "configs.md", "claims", keys(Claim)
    yield "configs.md", "components", components()
    yield "command-line.md", "commands", commands()


def verdicts(folder):
    sections = []
    for name, path in shipped_configs().items():
        if path.parent.name != "beyond":
            results = load_results(Path(folder, name))
            header, rows, _ = claim_table([judge(results, each) for each in results.layout.claims])
            body = table(header, [list(map(escape_markdown, row)) for row in rows])
            sections.append(f"### [{results.layout.title}](../figures/{name}.png)\n\n{body}")
    return "\n\n".join(sections)


if __name__ == "__main__":
    for block in (
        [("reproduction.md", "verdicts", verdicts(sys.argv[1]))] if sys.argv[1:] else references()
    ):
        fill(*block)

"""`rrnorm search`."""

from pathlib import Path

import click

from rrnorm_jobs.cli.options import PATH


@click.command()
@click.option("--bundle", type=PATH, help="A bundle's folder.")
@click.option("--config", type=PATH, help="Or a job's configuration, which names its bundle.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@click.argument("words", nargs=-1, required=True)
def search(bundle: Path | None, config: Path | None, limit: int, words: tuple[str, ...]) -> None:
    """Find terms by name, alias, code prefix or pinyin initials."""
    from rrnorm_core.bundle import read_manifest
    from rrnorm_core.bundle.tables import bundle_knowledge
    from rrnorm_core.termbase.hierarchy import Hierarchy
    from rrnorm_core.termbase.search import TermSearch
    from rrnorm_core.termbase.termbase import Termbase
    from rrnorm_jobs.cli.tables import print_table

    if config and not bundle:
        from rrnorm_jobs.config import JobConfig

        bundle = JobConfig.of(config).bundle.expanduser()
    elif config or not bundle:
        raise click.UsageError("Give one of --bundle and --config.")
    knowledge = bundle_knowledge(bundle, read_manifest(bundle))
    termbase = Termbase.load(bundle / "termbase.json")
    found = TermSearch(termbase, knowledge).find(" ".join(words))
    if not found:
        click.echo(f"No term of {termbase.edition} matches. Try fewer or shorter words.")
        return
    is_heading = Hierarchy(termbase).is_heading
    rows = (
        [code, term + " (heading)" * is_heading(code), ", ".join(aliases[:4])]
        for code, term, aliases, *_ in found[:limit]
    )
    print_table(["code", "term", "also called"], rows)
    if len(found) > limit:
        click.echo(f"{len(found) - limit:,} more match. Add a word, or raise --limit.")

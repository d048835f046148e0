"""`gm-pipelines publish`"""

from pathlib import Path
from typing import Annotated

import typer


def publish(
    checkpoint: Annotated[str, typer.Argument(help="A run's folder, or a bundled name.")],
    repo_id: Annotated[str, typer.Argument(help="The Hub repository, as org/name.")],
    public: Annotated[
        bool, typer.Option("--public", help="Make a new repository public, not private.")
    ] = False,
    license: Annotated[
        str | None, typer.Option(help="The weights' licence as the Hub names it: cc-by-4.0, ...")
    ] = None,
    credits: Annotated[
        Path | None,
        typer.Option(exists=True, help="A Markdown file of the data's providers and terms."),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(exists=True, help="A JSON file of figures, as `evaluate` writes.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the model card and upload nothing.")
    ] = False,
) -> None:
    """Upload a checkpoint and its model card to the Hugging Face Hub.

    Log in first with `hf auth login`, or set HF_TOKEN.
    """
    from gm_pipelines.diffusion.base import BasePipeline
    from gm_pipelines.diffusion.checkpoint import read_json

    pipeline = BasePipeline.from_pretrained(checkpoint)
    card = pipeline.card(
        repo_id,
        license=license,
        credits=credits.read_text(encoding="utf-8-sig").strip() if credits else None,
        figures=read_json(figures) if figures else None,
    )
    if dry_run:
        typer.echo(card, nl=False)
    else:
        typer.echo(f"Published {pipeline.push_to_hub(repo_id, private=not public, card=card)}")

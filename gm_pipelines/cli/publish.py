"""`gm-pipelines publish`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from gm_pipelines.cli.options import text


def publish(
    checkpoint: Annotated[str, Argument(help="A run's folder, or a bundled name.")],
    repo_id: Annotated[str, Argument(help="The Hub repository, as org/name.")],
    public: Annotated[bool, Option("--public", help="Make a new repository public.")] = False,
    license: Annotated[str | None, text("NAME", "The weights' licence, such as cc-by-4.0.")] = None,
    credits: Annotated[
        Path | None, Option(exists=True, help="Markdown on the data's terms.")
    ] = None,
    figures: Annotated[
        Path | None, Option(exists=True, help="The JSON that evaluate writes.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the model card.")] = False,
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
        echo(card, nl=False)
    else:
        echo(f"Published {pipeline.push_to_hub(repo_id, private=not public, card=card)}")

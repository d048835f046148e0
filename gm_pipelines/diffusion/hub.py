"""Finding a checkpoint in the package, on disk or on the Hub, and uploading one."""

import re
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, errors, snapshot_download

from gm_pipelines.diffusion.checkpoint import CARD, INDEX, RUN

BUNDLED = Path(__file__).parents[1] / "checkpoints"
BUNDLED_NAMES = sorted(index.parent.name for index in BUNDLED.glob(f"*/{INDEX}"))
# All that is ever downloaded or uploaded: no code and no pickle.
_FILES = [INDEX, RUN, CARD, "*/*config.json", "*/*.safetensors"]


def is_repo_id(name: str) -> bool:
    """Whether `name` is org/name. Other mistyped folders are never asked of the Hub."""
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None


def locate(name: str | Path, **hub_options: Any) -> Path:
    """The folder of a checkpoint: one on disk, else a bundled one, else a download."""
    folder = Path(name).expanduser()
    if (folder / INDEX).is_file():
        return folder
    if name in BUNDLED_NAMES:
        return BUNDLED / name
    if folder.exists():
        raise ValueError(f"{name} is not a checkpoint: it has no {INDEX}.")
    unknown = (
        f"{name} is not a folder, a bundled checkpoint ({', '.join(BUNDLED_NAMES)}) "
        "or a Hub repository"
    )
    if isinstance(name, Path) or not is_repo_id(name):
        raise ValueError(f"{unknown} (org/name).")

    try:
        return Path(snapshot_download(name, allow_patterns=_FILES, **hub_options))
    except (OSError, ValueError, errors.HTTPError) as error:
        raise ValueError(f"{unknown} that could be read: {_last_line(error)}") from error


def upload(
    folder: Path, repo_id: str, private: bool, token: str | None, commit_message: str
) -> str:
    """Commit the checkpoint in `folder`, creating the repository if need be; returns its URL."""
    api = HfApi(token=token)
    try:
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        api.upload_folder(
            repo_id=url.repo_id,
            folder_path=folder,
            allow_patterns=_FILES,
            commit_message=commit_message,
        )
    except (OSError, errors.HTTPError) as error:
        answered = isinstance(error, OSError)
        cause = "" if answered else f"{api.endpoint} cannot be reached, so check the network. "
        raise ValueError(f"Could not publish to {repo_id}: {cause}{_last_line(error)}") from error
    return str(url)


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]

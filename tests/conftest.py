import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and users' files, which is not part of the project."""
    if not os.environ.get("GM_PIPELINES_DATA"):
        pytest.skip("GM_PIPELINES_DATA is not set")
    return Path(os.environ["GM_PIPELINES_DATA"])


@pytest.fixture(scope="session")
def ground_motion_pipe():
    from gm_pipelines import GroundMotionPipeline

    return GroundMotionPipeline.from_pretrained("ground-motion-small")

"""Earthquake ground motion from diffusion models.

Names load on first use, so reading a file or computing a spectrum never imports torch.
"""

import sys
from importlib import import_module
from typing import Any

__version__ = "0.3.1"

_MODULE_OF = {
    "EDMHeunScheduler": "diffusion.edm_heun",
    "Gather": "physics.gather",
    "GroundMotionPipeline": "ground_motion.pipeline",
    "GroundMotionTask": "ground_motion.training.task",
    "HusidCurve": "targets.energy",
    "Record": "physics.record",
    "Source": "physics.source",
    "Spectrum": "targets.spectrum",
    "Suite": "suites.folder",
    "SuiteRequest": "targets.request",
    "WavefieldPipeline": "wavefield.pipeline",
    "WavefieldTask": "wavefield.training.task",
    "check_suite": "suites.check",
    "classify_pulse": "physics.pulses",
    "generate_stripes": "suites.stripes",
    "generate_suite": "suites.generate",
    "generate_wavefield": "wavefield.folder",
    "group_components": "io.recordings",
    "intensity_measures": "physics.intensity",
    "match_record": "matching.adjust",
    "match_suite": "suites.match",
    "prepare_network": "training.prepare_network",
    "prepare_records": "training.prepare_records",
    "read_folder": "io.records",
    "read_records": "io.records",
    "receiver_grid": "physics.geography",
    "receiver_line": "physics.geography",
    "reproduce_suite": "suites.generate",
    "response_spectrum": "physics.spectra",
    "rotd100": "physics.spectra",
    "rotd50": "physics.spectra",
    "select_suite": "suites.select",
    "serve_app": "app.server",
    "write_record": "io.export",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    # diffusers' loader looks here for the class of each component that a checkpoint names.
    components = sys.modules.get(f"{__name__}.diffusion.components")
    if name[:1].isupper() and components and (kind := components.component_class(name)):
        return kind
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

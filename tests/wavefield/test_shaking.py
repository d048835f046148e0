import numpy as np
import pytest

from gm_pipelines.wavefield.shaking import Shaking

TIMES, BAND = np.arange(4000) * 0.01, (0.5, 15)
OMEGA = 2 * np.pi * 5
SINE = np.sin(OMEGA * TIMES) * np.sin(np.pi * TIMES / 40) ** 2


@pytest.mark.parametrize(
    ("units", "scale"), [("m/s", 1), ("nm/s", 1e9), ("m/s2", OMEGA), ("m", 1 / OMEGA)]
)
def test_a_slowly_swelling_sine_in_any_unit(units, scale):
    shaking = Shaking.of(scale * SINE[None, None, None], 0.01, units, BAND, [0.2])
    figures = [shaking[name].item() for name in ("PGV", "pga", "SA(0.20)")]
    assert figures == pytest.approx([1, OMEGA, OMEGA / (2 * 0.05)], rel=0.02)


def test_horizontals_give_rotd50_and_realisations_their_statistics():
    motion = np.arange(1, 6)[:, None, None, None] * np.array([[9 * SINE, SINE, 0 * SINE]])
    shaking, median = Shaking.of(motion, 0.01, "m/s", BAND), np.sqrt(0.5)
    assert shaking.percentile("PGV", 75) == pytest.approx(4 * median, rel=0.02)
    assert shaking.exceedance("PGV", 3.5 * median) == 0.4


@pytest.mark.parametrize(
    ("units", "period", "cause"), [("unknown", 1, "physical unit"), ("m/s", 3, "to 2 s")]
)
def test_what_the_model_cannot_give_is_refused(units, period, cause):
    with pytest.raises(ValueError, match=cause):
        Shaking.of(SINE[None, None, None], 0.01, units, BAND, [period])

from dataclasses import replace

import numpy as np
import pytest
import torch

from gm_pipelines import GroundMotionPipeline, Source, WavefieldPipeline
from gm_pipelines.physics.geography import receiver_line
from gm_pipelines.wavefield import pipeline as wavefield
from gm_pipelines.wavefield.draws import coloured, scatter
from gm_pipelines.wavefield.evaluation import measures

from ..networks import P_SPEED, SOURCE, dataset, gathers, seeded, tiny_checkpoint, tiny_pipeline

RECEIVERS = [(46.01, 8.0), (46.0, 8.03), (45.97, 7.98)]


@pytest.fixture(scope="module")
def bundled():
    return WavefieldPipeline.from_pretrained("wavefield-campi-flegrei")


def test_unseen_earthquakes_get_their_onsets_and_peaks():
    for truth in gathers(dataset(), "validation"):
        out = tiny_pipeline()(truth.source, truth.receivers, generator=seeded())
        assert (out.dt, out.units) == (0.01, "m/s")
        ours = measures.comparable(out.waveforms, out.start)
        assert out.p_times == pytest.approx(truth.distances_km / P_SPEED, abs=0.08)  # filters ring
        errors = measures.trace_errors(ours, measures.comparable(truth.waveforms, truth.start))
        assert np.median(errors["onset"]) < 0.05
        assert np.abs(errors["peak"][~truth.left_out]).max() < 0.25


def test_a_seed_repeats_and_realisations_differ():
    first, again = (
        tiny_pipeline()(SOURCE, RECEIVERS, num_realisations=2, generator=seeded()) for _ in "12"
    )
    assert first.waveforms.shape == (2, 3, 1350)
    assert np.array_equal(first.waveforms, again.waveforms)
    assert not np.allclose(*first.waveforms, atol=1e-9)
    assert len({trace.id for trace in first.to_stream()}) == 6


def test_each_row_of_a_batch_is_the_single_call_with_its_source_and_generator():
    sources = [SOURCE, replace(SOURCE, depth_km=4.5, magnitude=2.5)]
    batch = tiny_pipeline()(sources, RECEIVERS, generator=[seeded(1), seeded(2)])
    for row, source in enumerate(sources):
        single = tiny_pipeline()(source, RECEIVERS, generator=seeded(row + 1))
        assert np.array_equal(batch["waveforms"][row], single.waveforms)
        assert np.array_equal(batch.gather(row).p_times, single.p_times)
        assert batch.gather(row).source == source


def test_latents_replace_the_networks_noise_and_a_tuple_begins_with_the_waveforms():
    seen, noise = [], torch.randn(1, 3, 1, 16, 128, generator=seeded())
    for seed in (1, 2):
        waveforms, *_ = tiny_pipeline()(
            SOURCE,
            RECEIVERS,
            latents=noise,
            generator=seeded(seed),
            callback_on_step_end=lambda pipe, step, time, state: seen.append(state["latents"]),
            return_dict=False,
        )
    assert waveforms.shape == (3, 1350)
    assert torch.allclose(seen[0], seen[len(seen) // 2], atol=0.05)  # the drawn peaks still differ
    with pytest.raises(ValueError, match=r"`latents` must have the shape \(1, 2, "):
        tiny_pipeline()(SOURCE, RECEIVERS[:2], latents=noise)


def test_without_spread_every_realisation_has_the_median_peak():
    out = tiny_pipeline()(SOURCE, RECEIVERS, num_realisations=3, peak_spread=0, generator=seeded())
    peaks = measures.peaks(measures.comparable(out.waveforms, out.start))
    assert peaks == pytest.approx(np.tile(peaks[0], (3, 1)), rel=0.03)


def test_a_very_low_draw_lowers_the_whole_trace_and_digs_no_hole_in_it(bundled):
    prior, (_, within) = bundled.prior, bundled.prior.array("peak_spread")
    whole, strong_part = scatter(
        prior, prior.fitted_paths[:2], np.zeros(2), np.array([1, -3]), 3, 0
    )
    assert whole + strong_part == pytest.approx([3 * within, -9 * within])
    assert whole[0] == pytest.approx(0, abs=1e-6)
    assert strong_part[1] > -0.5


def test_site_spread_widens_the_peaks_only_away_from_the_stations(bundled):
    source, receivers = Source(40.827, 14.139, 2.5, 3.0), [(40.85, 14.12)]
    receivers.append(bundled.prior.covered.stations["IV.CPOZ"])
    options = {"num_realisations": 16, "spectrogram": "path"}
    outputs = (
        bundled(source, receivers, site_spread=s, generator=seeded(), **options) for s in (0, 1)
    )
    usual, wide = (
        np.log10(measures.peaks(measures.comparable(out.waveforms, out.start))) for out in outputs
    )
    assert np.std(wide[:, 0] - usual[:, 0]) > 0.08
    assert wide[:, 1] == pytest.approx(usual[:, 1], abs=0.005)


def test_temperature_sets_how_much_realisations_differ_at_a_station(bundled):
    request = Source(40.827, 14.139, 2.5, 3.0), [bundled.prior.covered.stations["IV.CPOZ"]]
    outputs = (
        bundled(*request, num_realisations=2, temperature=t, generator=seeded()) for t in (0, 1)
    )
    cold, hot = (measures.correlations(*out.waveforms)[0, 0] for out in outputs)
    assert cold > 0.9
    assert hot < 0.7


def test_a_gather_is_seamless_across_blocks(monkeypatch):
    monkeypatch.setattr(wavefield, "_BLOCK", 2)
    waveforms = tiny_pipeline()(SOURCE, [*RECEIVERS, RECEIVERS[0]], generator=seeded()).waveforms
    assert measures.correlations(waveforms[0], waveforms[3])[0] > 0.99


def test_a_stream_carries_times_and_coordinates():
    out = tiny_pipeline()(
        SOURCE, RECEIVERS, names=["A", "B", "IV.C"], phase_retrieval="griffin-lim"
    )
    trace = out.to_stream("2024-05-01T12:00:00")[2]
    assert (trace.id, str(trace.stats.starttime)) == ("IV.C..HXZ", "2024-05-01T11:59:58.500000Z")
    assert (trace.stats.coordinates.latitude, trace.stats.coordinates.longitude) == RECEIVERS[2]
    assert np.array_equal(trace.data, out.waveforms[2])


def test_ambient_noise_has_the_asked_spectrum():
    asked = np.linspace(-2, -2.5, 16)
    noise = coloured(np.random.default_rng(0).standard_normal((1, 40_000)), asked[None])
    assert measures.log_spectrogram(noise).mean(axis=(0, 1))[1:] == pytest.approx(
        asked[2:11], abs=0.04
    )


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"magnitude": 6}, {}, r"magnitude is 6, but the model was trained on 1\.\d+ to 2\.\d+"),
        ({"depth_km": 12}, {}, "depth is 12 km, but .* km"),
        ({"latitude": 46.2}, {}, "trained on latitude 45.9"),
        ({}, {"receivers": [(46.5, 8)]}, "km from the source"),
        ({"latitude": 8, "longitude": 46}, {"extrapolate": True}, "source .* swapped"),
        ({}, {"receivers": [(8, 46)], "extrapolate": True}, "receiver .* swapped"),
        ({"depth_km": 350}, {"extrapolate": True}, "metres"),
        ({}, {"receivers": []}, "pairs"),
        ({}, {"receivers": (46, 8)}, "pairs"),
        ({}, {"num_realisations": 10**9}, "realisations"),
        ({}, {"names": ["A", "A", "B"]}, "different `names`"),
        ({}, {"names": ["A", "../B", "C"]}, "does not fit miniSEED"),
        ({}, {"site_spread": -1}, "`site_spread`"),
        ({}, {"phase_retrieval": "magic"}, "prm or"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(changes, options, cause):
    with pytest.raises(ValueError, match=cause):
        tiny_pipeline()(replace(SOURCE, **changes), **{"receivers": RECEIVERS} | options)


def test_extrapolation_goes_on_with_the_fitted_trends():
    usual, large = (
        tiny_pipeline()(
            replace(SOURCE, magnitude=m),
            [(46.01, 8), (46.3, 8)],
            extrapolate=True,
            generator=seeded(),
        )
        for m in (2, 4)
    )
    assert np.log10(np.ptp(large.waveforms[0]) / np.ptp(usual.waveforms[0])) == pytest.approx(
        2, abs=0.3
    )
    assert usual.p_times[1] == pytest.approx(33.2 / P_SPEED, rel=0.05)


def test_the_other_pipeline_names_this_checkpoint():
    with pytest.raises(ValueError, match="holds a WavefieldPipeline, not a GroundMotionPipeline"):
        GroundMotionPipeline.from_pretrained(tiny_checkpoint())


def test_the_bundled_line_is_coherent(bundled):
    line = receiver_line((40.812, 14.141), (40.839, 14.141), 31)  # 100 m apart, past four stations
    out = bundled(Source(40.827, 14.139, 2.5, 3.0), line, generator=seeded())
    low = measures.causal_filter(out.waveforms, out.dt, 1, 4)
    neighbours = measures.correlations(low[1:], low[:-1], 10).max(axis=1)
    assert np.median(neighbours) > 0.95
    assert neighbours.min() > 0.5
    assert 1e-4 < np.abs(out.waveforms).max() < 3e-2  # m/s


def test_the_bundled_checkpoint_knows_every_station_and_holds_only_stacks(bundled):
    assert {"IV.CAAM", "IV.CPOZ"} <= set(bundled.prior.covered.stations)
    stack_of = bundled.stacks.array("stack_of").astype(int)
    assert np.bincount(stack_of[stack_of >= 0]).min() >= 3

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from gm_pipelines import GroundMotionPipeline, Source, WavefieldPipeline
from gm_pipelines.physics import threads
from gm_pipelines.physics.geography import receiver_line, to_degrees
from gm_pipelines.physics.traces import correlations
from gm_pipelines.wavefield import pipeline as wavefield
from gm_pipelines.wavefield.evaluation.measures import Measures, horizontal_over_vertical, peaks
from gm_pipelines.wavefield.evaluation.physics import slownesses
from gm_pipelines.wavefield.training.prior import _fit_peak_spread
from gm_pipelines.wavefield.training.regression import event_numbers

from ..networks import (
    P_SPEED,
    S_SPEED,
    SOURCE,
    dataset,
    gathers,
    seeded,
    tiny_checkpoint,
    tiny_pipeline,
)

CALDERA = Source(40.827, 14.139, 2.5, 3.0)
RECEIVERS = [(46.01, 8.0), (46.0, 8.03), (45.97, 7.98)]


@pytest.fixture(scope="module")
def bundled():
    return WavefieldPipeline.from_pretrained("wavefield-campi-flegrei")


def log_quantities(pipe, *request, **options):
    out, measures = pipe(*request, generator=seeded(), **options), Measures(pipe.prior.axis)
    return measures.quantities(measures.comparable(out.waveforms, out.start))


def test_unseen_earthquakes_get_their_arrivals_peaks_and_horizontals_without_any_pick():
    measures = Measures(tiny_pipeline().prior.axis)
    for truth in gathers(dataset(), "validation"):
        out = tiny_pipeline()(
            truth.source, truth.receivers, components=3, median=True, generator=seeded()
        )
        assert (out.waveforms.shape, out.dt, out.units) == ((6, 3, 1350), 0.01, "m/s")
        assert out.p_times == pytest.approx(truth.distances_km / P_SPEED, abs=0.08)  # filters ring
        assert out.s_times == pytest.approx(truth.distances_km / S_SPEED, abs=0.1)
        ours = measures.comparable(out.waveforms, out.start)
        theirs = measures.comparable(truth.motion(), truth.start)
        assert np.median(np.abs(measures.onsets(ours[:, 0]) - measures.onsets(theirs[:, 0]))) < 0.05
        assert np.abs(np.log10(peaks(ours) / peaks(theirs))[~truth.left_out]).max() < 0.25
        ratios = horizontal_over_vertical(ours) - horizontal_over_vertical(theirs)
        assert np.abs(ratios).max() < 0.1


def test_the_vertical_is_the_same_with_and_without_horizontals():
    one, three = (
        tiny_pipeline()(SOURCE, RECEIVERS, components=n, generator=seeded()) for n in (1, 3)
    )
    assert correlations(one.waveforms, three.waveforms[:, 0]).min() > 0.999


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
    seen, noise = [], torch.randn(1, 3, 3, 16, 32, generator=seeded())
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


def test_realisations_vary_in_size_frequency_and_duration_unless_the_median_is_asked_for(bundled):
    request = bundled, CALDERA, [bundled.prior.covered.stations["IV.CPOZ"]]
    natural, median = (
        log_quantities(*request, num_realisations=24, median=m)[:, 0].std(axis=0)
        for m in (False, True)
    )
    # Recorded earthquakes depart from the model by about 0.26, 0.08 and 0.21 at this station.
    assert natural == pytest.approx([0.26, 0.08, 0.21], rel=0.45)
    assert (median < [1e-3, 0.02, 0.06]).all()


def test_sites_vary_only_away_from_the_stations(bundled):
    receivers = [(40.85, 14.12), bundled.prior.covered.stations["IV.CPOZ"]]
    options = {"num_realisations": 16, "spectrogram": "path"}
    known, drawn = (
        log_quantities(bundled, CALDERA, receivers, site_spread=s, **options) for s in (0, 1)
    )
    assert ((drawn - known)[:, 0].std(axis=0) > [0.08, 0.02, 0.02]).all()
    assert drawn[:, 1] == pytest.approx(known[:, 1], abs=0.01)


def test_a_receiver_gets_the_same_in_any_block_and_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(wavefield, "_BLOCK", (2, 2))
    results = []
    for count in (1, 2):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        results.append(
            tiny_pipeline()(SOURCE, [*RECEIVERS, RECEIVERS[0]], generator=seeded()).waveforms
        )
    assert np.array_equal(*results)
    assert correlations(results[0][0], results[0][3])[0] > 0.999


def test_forks_give_what_one_core_does(monkeypatch):
    monkeypatch.setattr(wavefield, "_BLOCK", (2, 2))
    monkeypatch.setattr(wavefield, "_FEWEST_FOR_FORKS", 1)
    outputs = []
    for cores in (1, 2):
        monkeypatch.setattr(threads, "_worker_threads", cores)
        outputs.append(tiny_pipeline()(SOURCE, RECEIVERS, num_realisations=2, generator=seeded()))
    assert np.array_equal(outputs[0].waveforms, outputs[1].waveforms)
    assert np.array_equal(outputs[0].s_times, outputs[1].s_times)


def test_a_station_whose_peaks_scatter_more_gets_a_wider_spread():
    prior = deepcopy(tiny_pipeline().prior)
    paths = prior.fitted_paths
    at, count = prior.nearest_stations(paths)[0], len(prior.covered.stations)
    residuals = np.where(at == 0, 0.4, 0.1) * np.random.default_rng(0).choice([-1, 1], len(at))
    _fit_peak_spread(prior, residuals, event_numbers(paths), 0.8)
    spread = prior.array("station_spread")
    assert len(spread) == count and spread[0] > 1.1 and (spread[1:] < 1).all()


def test_a_stream_carries_times_and_coordinates():
    out = tiny_pipeline()(
        SOURCE, RECEIVERS, names=["A", "B", "IV.C"], phase_retrieval="griffin-lim"
    )
    trace = out.to_stream("2024-05-01T12:00:00")[2]
    assert (trace.id, str(trace.stats.starttime)) == ("IV.C..HXZ", "2024-05-01T11:59:58.500000Z")
    assert (trace.stats.coordinates.latitude, trace.stats.coordinates.longitude) == RECEIVERS[2]
    assert np.array_equal(trace.data, out.waveforms[2])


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
        ({}, {"components": 2}, "`components` must be 1 or 3"),
        ({}, {"receivers": [(47, 8)], "extrapolate": True}, r"P takes \d\d.\d s .* end 12 s"),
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
            median=True,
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


def test_p_and_s_cross_a_line_at_their_own_speeds_and_coherence_fades_along_it(bundled):
    line = receiver_line(*to_degrees([(-4, 0), (-7, 0)], CALDERA.epicentre), 76)  # 40 m apart
    out, measures = (
        bundled(CALDERA, line, num_realisations=3, generator=seeded()),
        Measures(bundled.prior.axis),
    )
    lines = [out.gather(i) for i in range(3)]
    p_lags = [
        slownesses(measures, x, out.p_times, 0.6 * (out.s_times - out.p_times)) for x in lines
    ]
    assert np.median(p_lags) == pytest.approx(0.24, abs=0.08)
    assert np.median([slownesses(measures, x, out.s_times, 2) for x in lines]) == pytest.approx(
        0.43, abs=0.08
    )
    low = measures.low_octaves(out.waveforms)
    near, far = (np.median(measures.likeness(low[:, n:], low[:, :-n], 3)) for n in (1, 7))
    assert near > 0.8
    assert 0.2 < far < 0.5
    assert 1e-5 < np.abs(out.waveforms).max() < 1e-2  # m/s


def test_realisations_at_a_station_are_about_as_alike_as_neighbouring_earthquakes(bundled):
    stations, measures = list(bundled.prior.covered.stations.values()), Measures(bundled.prior.axis)
    out = bundled(CALDERA, stations, num_realisations=2, generator=seeded())
    likeness = measures.likeness(*measures.comparable(out.waveforms, out.start))
    assert np.median(likeness) == pytest.approx(0.3, abs=0.12)


def test_the_bundled_checkpoint_knows_every_station_and_holds_only_stacks(bundled):
    assert {"IV.CAAM", "IV.CPOZ"} <= set(bundled.prior.covered.stations)
    stack_of = bundled.stacks.array("stack_of").astype(int)
    assert np.bincount(stack_of[stack_of >= 0]).min() >= 3

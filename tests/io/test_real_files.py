"""Files as agencies and engineers have them, against their known answers."""

import json
import shutil
from pathlib import Path

import numpy as np
import obspy
import pytest

from gm_pipelines import read_records
from gm_pipelines.io.recordings import group_components
from gm_pipelines.io.records import read_folder
from gm_pipelines.io.spectrum_tables import read_spectrum_table

G = 9.80665
STATES_NO_UNIT = {
    "BM68elc.acc", "test_motion_dt0p01.txt", "ChiChi.txt",
    "ASCE7.txt", "espectro.txt", "output_matching_assessment.xlsx",
}  # fmt: skip


@pytest.fixture(scope="module")
def expected(data):
    entries = json.loads((data / "files/expected.json").read_text(encoding="utf-8"))
    return {data / "files" / name: entry for name, entry in entries.items() if name[0] != "_"}


def test_every_record_is_read_right_or_refused(expected):
    for path, entry in expected.items():
        if not (channels := entry.get("channels")):
            continue
        if channels[0]["pga_m_s2"] is None:
            with pytest.raises(ValueError, match=r"velocity|raw counts"):
                read_records(path, units="cm/s2")
            continue
        given = {}
        if path.name in STATES_NO_UNIT:
            with pytest.raises(ValueError, match="`units`"):
                read_records(path)
            given["units"] = channels[0]["units"]
        if channels[0]["dt"] is None:
            with pytest.raises(ValueError, match="`dt`"):
                read_records(path, **given)
            given["dt"] = 0.01
        for record, channel in zip(read_records(path, **given), channels, strict=True):
            assert len(record.acceleration) == channel["npts"], path
            assert record.dt == pytest.approx(channel["dt"] or 0.01, rel=1e-9), path
            peak = np.abs(record.acceleration).max()
            assert peak == pytest.approx(channel["pga_m_s2"], rel=1e-6), path
            if name := channel.get("name"):
                assert record.component == name.rpartition(".")[2], path
                assert record.vertical == name.upper().endswith(("UP", "U-D", "HNZ")), path


def test_every_spectrum_is_read_right(expected):
    for path, entry in expected.items():
        given = {"units": "g"} if path.name in STATES_NO_UNIT else {}
        for spectrum in entry.get("spectra", []):
            table = read_spectrum_table(path, select=spectrum.get("name"), **given)
            ends = sorted([spectrum["first_period_s"], spectrum["last_period_s"]])
            count = spectrum["n_points"]
            if (path.name, table.name) == ("peer_SearchResults_raw.csv", "Target pSa (g)"):
                count, ends[1] = count - 6, 10  # from 11 to 20 s, this target is filled with zeros
            assert len(table.periods) == count, path
            assert table.periods[[0, -1]] == pytest.approx(ends), path
            sa = np.interp(1, table.periods, table.sa) / G
            assert sa == pytest.approx(
                spectrum["sa_1s_g"], rel=1e-3 if "WUS" in path.name else 1e-6
            )
            assert table.damping == 0.05
            if given:
                with pytest.raises(ValueError, match="units"):
                    read_spectrum_table(path, select=spectrum.get("name"))


def test_a_choice_is_asked_for_unless_one_spectrum_is_the_target(data):
    spectra = data / "files/spectra"
    for name in ("peer_SearchResults_raw.csv", "peer_SearchResults_excel_resaved.csv"):
        assert read_spectrum_table(spectra / name).name == "Target pSa (g)"
    for path, listed in [
        (spectra / "hazard_uhs-mean_18.csv", "5: poe=0.020000"),
        (spectra / "usgs_asce7-22_la_D.json", "2: multiPeriodMCErSpectrum"),
        (spectra / "output_matching_assessment.xlsx", "2: ASC Target!110% SA"),
        (data / "files/reference/published/peer_SearchResults.csv", "no target"),
    ]:
        with pytest.raises(ValueError, match=listed):
            read_spectrum_table(path, units="g")


@pytest.mark.parametrize("name", ["16882_H1", "16840_H1"])
def test_an_itaca_spectrum_starts_at_its_records_pga_and_drops_the_pgv_row(data, name):
    reference = data / "files/reference"
    table = read_spectrum_table(reference / f"published/{name}.rs", select="05%")
    [record] = read_records(reference / f"records/{name}.cor.acc")
    assert (table.periods[0], table.periods[-1], table.damping) == (0, 10, 0.05)
    assert table.sa[0] == pytest.approx(np.abs(record.acceleration).max(), rel=1e-5)
    assert read_spectrum_table(reference / f"published/{name}.rs", select="20%").damping == 0.2


def test_components_find_their_recording(data):
    def shapes(folder):
        groups = group_components(read_folder(data / "files" / folder)[0])
        return sorted((len(group.horizontals), group.vertical is not None) for group in groups)

    assert shapes("reference/records") == [(1, False)] * 2 + [(2, False)] * 7
    assert shapes("records/csmip") == [(0, True), (2, True)]
    for folder in ("mseed", "afad", "geonet"):
        assert shapes(f"records/{folder}") == [(2, True)]


def test_counts_without_their_stationxml_are_refused_whatever_the_unit(data, tmp_path):
    copy = shutil.copy(next((data / "files/records/mseed").glob("*.mseed")), tmp_path)
    with pytest.raises(ValueError, match="StationXML"):
        read_records(copy, units="cm/s2")


def test_no_cut_of_a_record_with_a_count_is_read_as_whole(expected, tmp_path):
    for path, entry in expected.items():
        if "header_npts" in entry.get("channels", [{}])[0] and "reference" not in path.parts:
            whole = path.read_bytes()
            for share in (0.002, 0.3, 0.7, 0.99):
                (tmp_path / path.name).write_bytes(whole[: int(share * len(whole))])
                with pytest.raises(ValueError):
                    read_records(tmp_path / path.name, units=entry["channels"][0]["units"])


def test_knet_agrees_with_the_peak_in_its_header():
    [record] = read_records(Path(obspy.__file__).parent / "io/nied/tests/data/test.knet")
    assert (len(record.acceleration), record.dt, record.component) == (5900, 0.01, "EW")
    assert np.abs(record.acceleration).max() == pytest.approx(0.04383, abs=5e-6)

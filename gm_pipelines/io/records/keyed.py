"""Formats whose header is `key: value` lines: ESM, ITACA, AFAD and Mexico's ASA."""

import re

from gm_pipelines.io import labels
from gm_pipelines.io.numerals import NUMBER, read_values, to_float
from gm_pipelines.io.records.channel import Channel, Header, TextFormat, identify, refuse_quantity
from gm_pipelines.physics.arrays import Array

_FIRST_VALUES = re.compile(r"^[ \t\"]*[-+]?[.,]?\d[-+\d.,;\"Ee \t]*$", re.MULTILINE)


class _Keyed(Header):
    """The header of a text, by its keys. `body` is the samples that follow it."""

    def __init__(self, text: str, start: int = 0) -> None:
        if not (first := _FIRST_VALUES.search(text, start, start + 20_000)):
            raise ValueError("No samples follow the header.")
        super().__init__(text[: first.start()])
        self.body = text[first.start() :].rstrip().removesuffix("```")
        self.last_line = self.text.strip().rpartition("\n")[2]

    def __getitem__(self, key: str) -> str:
        return self.find(_key(key))

    def sampling(self, step: str, count: str) -> tuple[float, int]:
        dt = Header(self[step]).required(rf"^({NUMBER})$", f"the time step, {step}")
        samples = Header(self[count]).required(r"^(\d{1,12})$", f"the count of samples, {count}")
        return to_float(dt), int(samples)

    def columns(self, names: list[str], width: int) -> Array:
        values = read_values(self.body, width)
        if len(values) % len(names):
            raise ValueError(f"The file is cut short or damaged: a row lacks one of {names}.")
        return values.reshape(-1, len(names)).T


def _key(key: str) -> str:
    return rf'^[ \t"]*{re.escape(key)}[ \t]*:(.*)'


def _esm(text: str) -> list[Channel]:
    """The DYNA 1.2 layout."""
    header = _Keyed(text)
    kind, units = header["DATA_TYPE"].lower(), labels.unit_in(f"({header['UNITS']})")
    if "spectr" in kind or (not kind.startswith("acc") and kind):
        refuse_quantity(kind[:40])
    refuse_quantity(labels.other_motion([f"units: {header['UNITS']}"]))
    metadata = identify(
        header["EVENT_ID"] or header["EVENT_NAME"],
        ".".join(filter(None, (header["NETWORK"], header["STATION_CODE"]))),
        magnitude=header.number(_key("MAGNITUDE_W")) or header.number(_key("MAGNITUDE_L")),
        epicentral_km=header.number(_key("EPICENTRAL_DISTANCE_KM")),
        vs30=header.number(_key("VS30_M/S")),
        provider=header["DATA_CREATOR"] or "ESM",
        uncorrected=header["PROCESSING"].lower().startswith(("none", "unproc", "raw")),
        start_time=header.time(_key("DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS")),
    )
    dt, count = header.sampling("SAMPLING_INTERVAL_S", "NDATA")
    peak = header.number(_key("PGA_CM/S^2")) if units == "cm/s2" else None
    return [Channel(read_values(header.body), units, dt, count, header["STREAM"], metadata, peak)]


def _old_itaca(text: str) -> list[Channel]:
    header = _Keyed(text)
    refuse_quantity(labels.other_motion([header.last_line]))
    event, station = header["Event Date & Time"], header["Station Code / Name"]
    metadata = identify(event, station, provider="ITACA")
    dt, count = header.sampling("Time Increment (s)", "Number of Data")
    values, units = read_values(header.body, 14), labels.unit_in(header.last_line)
    return [Channel(values, units, dt, count, header["Orientation"], metadata)]


def _afad(text: str) -> list[Channel]:
    """Three columns, which are the components."""
    header = _Keyed(text)
    if not (names := re.findall(r"\b[NEU]-[SWD]\b", header.last_line)):
        raise ValueError("The header does not name the columns N-S, E-W and U-D.")
    dt, count = header.sampling("SAMPLING INTERVAL (sec)", "NUMBER OF DATA")
    metadata = identify(header["EARTHQUAKE DATE"], header["STATION ID"], provider="AFAD")
    metadata["magnitude"] = header.number(_key("EARTHQUAKE MAGNITUDE"))
    metadata["uncorrected"] = "RAW PGA" in header.text
    units = labels.unit_in(header.find(r"PGA VALUES *(\([^)\n]{1,20}\))"))
    columns = zip(header.columns(names, 12), names, strict=True)
    return [Channel(values, units, dt, count, name, metadata) for values, name in columns]


def _asa(text: str) -> list[Channel]:
    """A column a channel. Fields give a value for each, as `/V/N90E/N00E`, six channels a line."""
    header = _Keyed(text, text.find("DATOS DE ACELERACION"))

    def each(key: str) -> list[str]:
        lines = re.findall(rf"(?m)^{re.escape(key)}.*C\d+-C\d+.*:(.*)", header.text)
        return [value.strip() for line in lines for value in line.split("/")[1:]]

    names, steps = each("ORIENTACION"), each("INTERVALO DE MUESTREO")
    counts = [int(to_float(count)) for count in each("NUM. TOTAL DE MUESTRAS")]
    if not 0 < len(names) == len(steps) == len(counts):
        raise ValueError("The header lacks a channel's orientation, time step or count of samples.")
    event = f"{header['FECHA DEL SISMO [GMT]']} {header['HORA EPICENTRO (GMT)']}".strip()
    metadata = identify(event, header["CLAVE DE LA ESTACION"], uncorrected=True)
    metadata["provider"] = header["INSTITUCION RESPONSABLE"]
    units = labels.unit_in(header["UNIDADES DE LOS DATOS"])
    # Rows past the count repeat the last sample.
    return [
        Channel(values[: counts[i]], units, to_float(steps[i]), counts[i], names[i], metadata)
        for i, values in enumerate(header.columns(names, 10))
    ]


FORMATS = [
    TextFormat("ESM", ["SAMPLING_INTERVAL_S", "NDATA"], _esm),
    TextFormat("ITACA", [r"Time Increment \(s\)", "Station Code"], _old_itaca),
    TextFormat("AFAD", ["STRONG.GROUND.MOTION.RECORDS.OF.TURK"], _afad),
    TextFormat("ASA", ["ARCHIVO ESTANDAR DE ACELERACION"], _asa),
]

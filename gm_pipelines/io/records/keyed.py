"""Formats whose header is `key: value` lines: ESM, ITACA, AFAD and Mexico's ASA."""

import re

from gm_pipelines.io import labels
from gm_pipelines.io.numerals import NUMBER, read_values, to_float
from gm_pipelines.io.records.channel import (
    Channel,
    identify,
    number_in,
    refuse_quantity,
    required,
    search,
    start_time,
)

_FIRST_VALUES = re.compile(r"^[ \t\"]*[-+]?[.,]?\d[-+\d.,;\"Ee \t]*$", re.MULTILINE)


def is_esm(head: str) -> bool:
    return "SAMPLING_INTERVAL_S" in head and "NDATA" in head


def is_old_itaca(head: str) -> bool:
    return "Time Increment (s)" in head and "Station Code" in head


def is_afad(head: str) -> bool:
    return re.search("STRONG.GROUND.MOTION.RECORDS.OF.TURK", head) is not None


def is_asa(head: str) -> bool:
    return "ARCHIVO ESTANDAR DE ACELERACION" in head


def parse_esm(text: str) -> list[Channel]:
    """The DYNA 1.2 layout."""
    header, body = _split(text)
    kind = _field("DATA_TYPE", header).lower()
    units = _field("UNITS", header)
    if "spectr" in kind or (not kind.startswith("acc") and kind):
        refuse_quantity(kind[:40])
    if other := labels.other_motion([f"units: {units}"]):
        refuse_quantity(other)
    station = ".".join(filter(None, (_field("NETWORK", header), _field("STATION_CODE", header))))
    event = _field("EVENT_ID", header) or _field("EVENT_NAME", header)
    stream = _field("STREAM", header)
    metadata = identify(event, station) | {
        "magnitude": number_in(_field("MAGNITUDE_W", header) or _field("MAGNITUDE_L", header)),
        "distance_km": number_in(_field("EPICENTRAL_DISTANCE_KM", header)),
        "distance_type": "Repi",
        "vs30": number_in(_field("VS30_M/S", header)),
        "provider": _field("DATA_CREATOR", header) or "ESM",
        "uncorrected": _field("PROCESSING", header).lower().startswith(("none", "unproc", "raw")),
    }
    metadata |= start_time(_field("DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS", header))
    dt, count = _step("SAMPLING_INTERVAL_S", header), _count("NDATA", header)
    unit = labels.unit_in(f"({units})")
    peak = number_in(_field("PGA_CM/S^2", header)) if unit == "cm/s2" else None
    return [Channel(read_values(body), unit, dt, count, stream, metadata, peak)]


def parse_old_itaca(text: str) -> list[Channel]:
    header, body = _split(text)
    last_line = header.strip().rpartition("\n")[2]
    if other := labels.other_motion([last_line]):
        refuse_quantity(other)
    event, station = _field("Event Date & Time", header), _field("Station Code / Name", header)
    metadata = identify(event, station) | {"provider": "ITACA"}
    dt, count = _step("Time Increment (s)", header), _count("Number of Data", header)
    values, component = read_values(body, 14), _field("Orientation", header)
    return [Channel(values, labels.unit_in(last_line), dt, count, component, metadata)]


def parse_afad(text: str) -> list[Channel]:
    """Three columns, which are the components."""
    header, body = _split(text)
    components = re.findall(r"\b[NEU]-[SWD]\b", header.strip().rpartition("\n")[2])
    if not components:
        raise ValueError("The header does not name the columns N-S, E-W and U-D.")
    values = read_values(body, 12)
    dt, count = _step("SAMPLING INTERVAL (sec)", header), _count("NUMBER OF DATA", header)
    if len(values) % len(components):
        raise ValueError(f"The file is cut short or damaged: a row lacks one of {components}.")
    metadata = identify(_field("EARTHQUAKE DATE", header), _field("STATION ID", header))
    facts = {"magnitude": number_in(_field("EARTHQUAKE MAGNITUDE", header)), "provider": "AFAD"}
    metadata["uncorrected"] = "RAW PGA" in header
    units = labels.unit_in(search(r"PGA VALUES *(\([^)\n]{1,20}\))", header))
    return [
        Channel(values[i :: len(components)], units, dt, count, component, metadata | facts)
        for i, component in enumerate(components)
    ]


def parse_asa(text: str) -> list[Channel]:
    """A column a channel. Fields give a value for each, as `/V/N90E/N00E`, six channels a line."""
    header, _, data = text.partition("DATOS DE ACELERACION")

    def each(key: str) -> list[str]:
        lines = re.findall(rf"(?m)^{re.escape(key)}.*C\d+-C\d+.*:(.*)", header[:20_000])
        return [value.strip() for line in lines for value in line.split("/")[1:]]

    components, steps = each("ORIENTACION"), each("INTERVALO DE MUESTREO")
    counts, width = each("NUM. TOTAL DE MUESTRAS"), len(components)
    if not 0 < width == len(steps) == len(counts):
        raise ValueError("The header lacks a channel's orientation, time step or count of samples.")
    values = read_values(_split(data)[1], 10)
    if len(values) % width:
        raise ValueError(f"The file is cut short or damaged: a row lacks one of {components}.")
    event = f"{_field('FECHA DEL SISMO [GMT]', header)} {_field('HORA EPICENTRO (GMT)', header)}"
    metadata = identify(event.strip(), _field("CLAVE DE LA ESTACION", header))
    metadata |= {"provider": _field("INSTITUCION RESPONSABLE", header), "uncorrected": True}
    units = labels.unit_in(_field("UNIDADES DE LOS DATOS", header))
    # The writer repeats the last row once or twice, past the count.
    return [
        Channel(values[i::width][:count], units, to_float(steps[i]), count, components[i], metadata)
        for i, count in enumerate(int(to_float(count)) for count in counts)
    ]


def _split(text: str) -> tuple[str, str]:
    first = _FIRST_VALUES.search(text, 0, 20_000)
    if not first:
        raise ValueError("No samples follow the header.")
    return text[: first.start()], text[first.start() :].rstrip().removesuffix("```")


def _field(key: str, header: str) -> str:
    return search(rf'^[ \t"]*{re.escape(key)}[ \t]*:(.*)', header).strip(' ,;"')


def _step(key: str, header: str) -> float:
    return to_float(required(rf"^({NUMBER})$", _field(key, header), f"the time step, {key}"))


def _count(key: str, header: str) -> int:
    return int(required(r"^(\d{1,12})$", _field(key, header), f"the count of samples, {key}"))

"""Looks up an IP address's country, city and network, and truncates the address for storage."""

import logging
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib import resources
from pathlib import Path
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton
from typing import TYPE_CHECKING, Any

import settings
from shorturls import networks

if TYPE_CHECKING:
    from maxminddb import Reader

log = logging.getLogger(__name__)

DBIP_KINDS = ("country", "asn")

_IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"
_COMMON_NAMES = {"GB": "United Kingdom", "KP": "North Korea", "KR": "South Korea"}
_KEPT_BYTES = {AF_INET: 3, AF_INET6: 6}


def locate(address: str) -> tuple[str, str, str]:
    """The address as it is stored, its country and its city."""
    return describe(address)[0]


@lru_cache(maxsize=4096)
def describe(address: str) -> tuple[tuple[str, str, str], str]:
    """What `locate` gives, and the kind of scanners' network that the address is in, if any."""
    family = AF_INET6 if ":" in address else AF_INET
    try:
        packed = inet_pton(family, address)
    except (OSError, ValueError):
        return ("", "", ""), ""
    if packed.startswith(_IPV4_IN_IPV6):
        return describe(inet_ntop(AF_INET, packed[12:]))
    match settings.get().click_addresses:
        case "truncated":
            stored = inet_ntop(family, packed[: _KEPT_BYTES[family]].ljust(len(packed), b"\0"))
        case "full":
            stored = address
        case _:
            stored = ""
    systems = _dbip("asn")
    system = _record(systems, address).get("autonomous_system_number") if systems else None
    return (stored, *_database()(address)), networks.kind_of(
        packed, system if isinstance(system, int) else None
    )


def is_exact() -> bool:
    """Without a location database, a country is only where the address is registered."""
    return settings.get().geoip_database is not None or uses_dbip()


def uses_dbip() -> bool:
    """Whether DB-IP's data is in use, whose licence asks for a link wherever it shows."""
    return _dbip("country") is not None


def dbip_file(kind: str) -> Path:
    return settings.get().data_dir / f"dbip-{kind}.mmdb"


def reload() -> None:
    """Read the files again at the next look-up."""
    for cached in (describe, _database, _dbip):
        cached.cache_clear()


@cache
def country_names() -> dict[str, str]:
    table = resources.files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text("utf-8")
    rows = (line.partition("\t") for line in table.splitlines() if not line.startswith("#"))
    return {code: name for code, _, name in rows} | _COMMON_NAMES


@cache
def _database() -> Callable[[str], tuple[str, str]]:
    file = settings.get().geoip_database
    if reader := (file and _open(file, "LINKLOUPE_GEOIP_DATABASE")) or _dbip("country"):
        return partial(_look_up, reader)
    from iptocc import country_code

    return lambda address: (country_code(address) or "", "")


@cache
def _dbip(kind: str) -> "Reader | None":
    file = dbip_file(kind)
    return _open(file, str(file)) if file.exists() else None


def _open(file: Path, name: str) -> "Reader | None":
    import maxminddb

    try:
        return maxminddb.open_database(file)
    except (OSError, maxminddb.InvalidDatabaseError) as error:
        log.error("%s cannot be read, so clicks are located without it: %s", name, error)
        return None


def _record(reader: "Reader", address: str) -> dict[str, Any]:
    try:
        record = reader.get(address)
    except (ValueError, RuntimeError):  # IPv6 in a file for IPv4, or a damaged file.
        return {}
    return record if isinstance(record, dict) else {}


def _look_up(reader: "Reader", address: str) -> tuple[str, str]:
    record = _record(reader, address)
    # MaxMind and DB-IP nest their names; IPinfo and ip-location-db do not.
    country, city = record.get("country_code") or record.get("country"), record.get("city")
    if isinstance(country, dict):
        country = country.get("iso_code")
    if isinstance(city, dict):
        city = names.get("en") if isinstance(names := city.get("names"), dict) else None
    return str(country or ""), str(city or "")

"""Warning once of a certificate that will soon expire."""

from datetime import UTC, datetime

from models import DAY, NewAlert, iso
from monitors.queries import alerts
from monitors.records import Monitor
from probe.response import Certificate

WARN_BEFORE = 14 * DAY


def follow(
    monitor: Monitor, certificate: Certificate | None, now: float
) -> tuple[bool, list[NewAlert]]:
    """Return whether the owner has been warned, and the warning if it is due.

    Only a certificate with more time left ends that, so a site whose certificates each last a week
    is not reported at every renewal.
    """
    warned = bool(monitor.memory.get("certificate_warned"))
    if certificate is None:
        return warned, []
    if certificate.expires_at - now > WARN_BEFORE:
        return False, []
    expiry = datetime.fromtimestamp(certificate.expires_at, UTC)
    alert = NewAlert(
        "certificate",
        f"The certificate of {certificate.host} expires on {expiry:%-d %B %Y at %H:%M} UTC.",
        {"host": certificate.host, "expires_at": iso(certificate.expires_at)},
    )
    told = warned or alerts.have_reached(
        monitor, alerts.monitors_that_raised(monitor.user_id, alert)
    )
    return True, [] if told else [alert]

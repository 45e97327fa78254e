"""Formatting an alert as a webhook request or an email, with the page's text escaped."""

import base64
import hmac
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from html import escape
from typing import NamedTuple

import urls
from extract.text import tidy
from models import RECOVERED, iso
from monitors.records import Alert, RuleKind


class Label(NamedTuple):
    heading: str
    tone: str  # The class that colours its badge and its toast.


_LABELS = {
    RECOVERED: Label("Recovered", "good"),
    "preview_changed": Label("Preview changed", "changed"),
    "selector": Label("Page content", "changed"),
    "unreachable": Label("No answer", "warn"),
    "cannot_tell": Label("Cannot tell", "warn"),
    "checked_again": Label("Checked again", ""),
    "stopped": Label("Stopped", "warn"),
    "certificate": Label("Certificate expires", "warn"),
}
# A selector's condition may be good news or bad, so it is neither a failure nor a recovery.
_CONDITION_LABELS = {
    "selector": Label("Condition met", "changed"),
    RECOVERED: Label("Condition ended", ""),
}

_MAX_LISTED = 100
_CHAT_LIMIT = 1900  # Discord refuses more than 2,000 UTF-16 units.
_CHAT_MARKUP = re.compile(r"@|<(?=[!#])|](?=\()")  # Mentions, and links under another name.


@dataclass(frozen=True, slots=True)
class Message:
    alert: Alert
    origin: str | None  # Our own address, if it is known.

    @property
    def id(self) -> str:
        """An id that is the same on every attempt, and is not reused after a restore."""
        return f"alert_{self.alert.id}_{round(self.alert.created_at * 1000)}"

    @property
    def subject(self) -> str:
        name = self.alert.title or urls.host(self.alert.url or "")
        return f"{label(self.alert).heading}: {tidy(name, 100)}"

    @property
    def link(self) -> str | None:
        return self.origin and self.origin + self.alert.path

    @property
    def chat_body(self) -> str:
        addresses = ((self.alert.url or "").replace("@", "%40")[:500], self.link)
        words = _truncate(escape_chat(self.alert.message), _CHAT_LIMIT - 900)
        return "\n".join(filter(None, (words, *addresses)))


def label(alert: Alert) -> Label:
    """Return an alert's heading and colour. Any other kind is a failure, headed by its name."""
    labels = _CONDITION_LABELS if alert.details.get("rule") == RuleKind.SELECTOR else _LABELS
    return labels.get(alert.kind) or Label(alert.kind.replace("_", " ").capitalize(), "bad")


def escape_chat(text: str) -> str:
    """Disable mentions and masked links with a zero-width space, which works in every chat."""
    return _CHAT_MARKUP.sub("\\g<0>\u200b", text)


def webhook_body(message: Message) -> bytes:
    """Return the JSON body. Slack reads `text`, Discord `content`, and programs `alert`."""
    alert = message.alert
    text = _truncate(f"{escape_chat(message.subject)}\n{message.chat_body}", _CHAT_LIMIT)
    body = {
        "id": message.id,
        "text": escape(text, quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "content": text,
        "allowed_mentions": {"parse": []},
        "alert": {
            "id": alert.id or None,
            "monitor_id": alert.monitor_id,
            "entry_id": alert.entry_id,
            "subject": alert.subject,
            "url": alert.url,
            "kind": alert.kind,
            "message": alert.message,
            "details": public_details(alert),
            "created_at": iso(alert.created_at),
            "link": message.link,
        },
    }
    return json.dumps(body).encode()


def public_details(alert: Alert) -> dict[str, object]:
    """Return an alert's details for programs. Only its page in the app has long lists whole."""
    return {
        name: value[:_MAX_LISTED] if isinstance(value, list) else value
        for name, value in alert.details.items()
        if name not in ("thumbnails", "short_url_ids")
    }


def webhook_headers(message_id: str, body: bytes, secret: str, now: float) -> dict[str, str]:
    """Return headers with a signature that the standardwebhooks.com libraries can verify."""
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{message_id}.{int(now)}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "User-Agent": "Linkloupe",
        "Webhook-Id": message_id,
        "Webhook-Timestamp": str(int(now)),
        "Webhook-Signature": "v1," + base64.b64encode(signature).decode(),
    }


def email(message: Message, sender: str, recipient: str) -> EmailMessage:
    mail = EmailMessage()
    mail["From"], mail["To"] = sender, recipient
    # The header parser decodes encoded words, which could bring a line break back in.
    mail["Subject"] = message.subject.replace("=?", "= ?")
    mail["Date"] = format_datetime(datetime.fromtimestamp(message.alert.created_at, UTC))
    mail["Message-ID"] = f"<{message.id}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    parts = (message.alert.url, message.alert.message, message.link and f"More: {message.link}")
    mail.set_content("\n\n".join(filter(None, parts)), cte="quoted-printable")
    return mail


def _truncate(text: str, units: int) -> str:
    encoded = text.encode("utf-16-le")
    if len(encoded) <= 2 * units:
        return text
    return encoded[: 2 * units - 2].decode("utf-16-le", "ignore") + "…"

"""The OpenID Connect client: the authorization code flow with PKCE, on Authlib.

Importing Authlib costs about 12 MB, so this module is imported only when a sign-in begins. The
provider's metadata and keys are fetched for each step, so that a provider that is down is noticed
before the browser is sent there, and new keys are known at once.
"""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gevent
import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
from authlib.integrations.requests_client import OAuth2Session
from flask import request, session
from joserfc.errors import JoseError
from urllib3.exceptions import HTTPError

import settings
from accounts.sign_on import NAME_CLAIMS, Identity
from models import Refusal

log = logging.getLogger(__name__)

TIMEOUT = 10  # Seconds, for each request to the provider.
MAX_BYTES = 1_000_000
MAX_REDIRECTS = 5

_states = FlaskIntegration("oidc")


class _BoundedSession(OAuth2Session):
    """requests would read an answer of any size, for as long as it trickles in."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.max_redirects = MAX_REDIRECTS
        self.hooks["response"].append(_read_within_limit)

    def request(self, *args: Any, **kwargs: Any) -> Any:
        with gevent.Timeout(TIMEOUT, requests.Timeout(f"No whole answer in {TIMEOUT} seconds")):
            return super().request(*args, **kwargs)


def _read_within_limit(response: requests.Response, **_: Any) -> None:
    with response.raw as raw:
        body = raw.read(MAX_BYTES + 1, decode_content=True)
    if len(body) > MAX_BYTES:
        raise ValueError(f"An answer has more than {MAX_BYTES:,} bytes")
    response.raw = io.BytesIO(body)


def begin(callback: str, intent: dict[str, Any], *, reauthenticate: bool) -> str:
    """Where to send the browser. `intent` is kept in its cookie, under this attempt's state."""
    parameters = {"prompt": "login"} if reauthenticate else {}
    with _failures_as_refusals():
        client = _client()
        attempt = client.create_authorization_url(callback, **parameters)
    client.save_authorize_data(redirect_uri=callback, intent=intent, **attempt)
    return str(attempt["url"])


def intent() -> dict[str, Any] | None:
    """What `begin` was given, if this browser began the attempt that the provider answers."""
    attempt = _states.get_state_data(session, request.args.get("state"))
    return dict(attempt["intent"]) if attempt else None


def refuse_denial() -> None:
    """Some providers send no state with a denial, so this comes before the state is checked."""
    if request.args.get("error") == "access_denied":
        message = f"The sign-in was cancelled or denied at {settings.get().oidc_name}."
        raise Refusal("sign_on_denied", message, 403)


def finish() -> Identity:
    """Exchange the code, and check the ID token's signature, issuer, audience, time and nonce."""
    try:
        with _failures_as_refusals():
            client = _client()
            token = client.authorize_access_token()
            claims = token.get("userinfo") if "id_token" in token else None
            if not claims or not claims["sub"]:
                raise AuthlibBaseError("missing_id_token", "No ID token names the person.")
            # A provider may keep the profile out of the ID token (OpenID Connect Core 5.4).
            has_profile = any(name in claims for name in NAME_CLAIMS)
            if not has_profile and "userinfo_endpoint" in client.server_metadata:
                claims = client.userinfo(token=token)
        return Identity(str(claims["sub"]), claims)
    finally:
        _states.clear_state_data(session, request.args.get("state"))


def _client() -> FlaskOAuth2App:
    config = settings.get()
    client = FlaskOAuth2App(
        _states,
        _states.name,
        client_id=config.oidc_client_id,
        client_secret=config.oidc_client_secret,
        server_metadata_url=f"{config.oidc_issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT,
        },
    )
    client.client_cls = _BoundedSession
    methods = client.load_server_metadata().get("token_endpoint_auth_methods_supported") or ()
    only_post = "client_secret_post" in methods and "client_secret_basic" not in methods
    if config.oidc_client_secret and only_post:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


@contextmanager
def _failures_as_refusals() -> Iterator[None]:
    name = settings.get().oidc_name
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        log.warning("Single sign-on was refused: %r", str(error)[:500])
        message = f"The sign-in with {name} could not be verified ({str(error.error)[:60]})."
        raise Refusal("sign_on_failed", f"{message} The server's log has the cause.", 400) from None
    # Authlib raises the built-in errors for metadata or keys of the wrong shape.
    except (
        OSError,
        HTTPError,
        AttributeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        log.warning("The single sign-on provider failed: %r", error)
        message = f"We got no usable answer from {name}. It may be down, so try again later."
        raise Refusal("provider_unavailable", message, 502) from None

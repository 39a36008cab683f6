"""The token and the certificate, which `http` names by their files."""

import ssl

from monitor.errors import ConfigError
from monitor.settings.schema import Http


def read_token(http: Http) -> bytes | None:
    if not http.token_file:
        return None
    try:
        token = http.token_file.read_text("utf-8-sig").strip().encode()
    except (OSError, UnicodeError) as error:
        # The error's own text quotes the path, which may be the token itself.
        cause = getattr(error, "strerror", "it is not UTF-8")
        raise ConfigError(f"http.token_file cannot be read ({cause}): check its path and owner") from None
    if not token:
        raise ConfigError("http.token_file is empty: write the token into it")
    return token


def load_certificate(http: Http, *in_use: ssl.SSLContext) -> None:
    """A failed load would spoil a context in use, so it is tried on a spare first."""
    assert http.cert_file is not None
    try:
        for context in (ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), *in_use):
            context.load_cert_chain(http.cert_file, http.key_file, password="")
    except OSError as error:
        raise ConfigError(
            f"http.cert_file and http.key_file cannot be used ({error}): "
            "they must be readable PEM files that belong together, with no passphrase"
        ) from None

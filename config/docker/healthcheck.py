"""The image's health check: exits 0 if the daemon answers on the port of AUCMON_LISTEN, with or without TLS."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection

TIMEOUT_SECONDS = 4


def is_healthy(connection: HTTPConnection) -> bool:
    try:
        connection.request("GET", "/-/healthy")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def main() -> int:
    address = f"localhost:{os.environ['AUCMON_LISTEN'].rpartition(':')[2]}"
    # The certificate names the service rather than localhost, and the request holds nothing secret.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname = False
    unverified.verify_mode = ssl.CERT_NONE
    plain = HTTPConnection(address, timeout=TIMEOUT_SECONDS)
    secure = HTTPSConnection(address, timeout=TIMEOUT_SECONDS, context=unverified)
    return 0 if is_healthy(plain) or is_healthy(secure) else 1


if __name__ == "__main__":
    sys.exit(main())

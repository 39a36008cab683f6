"""Database URLs, and that no message shows their secrets."""

from pathlib import Path
from urllib.parse import quote

import pytest

from monitor.settings.urls import DatabaseUrl
from tests.settings.conftest import LEAST, in_model

PASSWORDS = ["100%", "a@b", "a@b@c.d", "a/b", "a?b", "a?b=c", "a#b", "a b", "a:b", "% @/?#:", "é%4"]


def parse(text):
    return DatabaseUrl.parse(text, Path("/etc"))


@pytest.mark.parametrize("ending", ["db:6432/shop", "db/shop?application_name=a@b"])
@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_may_be_raw_or_percent_encoded(password, ending):
    raw, encoded = (parse(f"postgresql://me:{each}@{ending}") for each in (password, quote(password, safe="")))
    assert (raw.url.password, raw.url.host, raw.url.database) == (password, "db", "shop")
    assert raw == encoded


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_from_a_variable_is_kept_and_never_shown(load, password):
    config = load(
        LEAST.replace("sqlite:///source.db", "mysql://me:${P}@db/shop?token=${P2}"), P=f"canary{password}", P2="canary"
    )
    url = config.models["m"].source.url
    assert url.url.password == f"canary{password}"
    assert "canary" not in repr(config) + str(url)
    assert url.redact(f"{url.url.password} {quote(url.url.password, safe='')} canary") == "*** *** ***"


@pytest.mark.parametrize(
    ("typed", "driver"),
    [("postgres", "postgresql+psycopg"), ("MySQL", "mysql+pymysql"), ("postgresql+psycopg2", "postgresql+psycopg2")],
)
def test_a_bare_scheme_means_the_driver_of_the_extra(typed, driver):
    assert parse(f"{typed}://db/shop").url.drivername == driver


def test_an_at_sign_in_an_option_is_no_password():
    url = parse("postgresql://db:5432/shop?user=me@corp").url
    assert (url.host, url.port, url.password, url.query) == ("db", 5432, None, {"user": "me@corp"})


URL = "postgresql://me:canary@db/shop"


@pytest.mark.parametrize(
    "text",
    [
        *(LEAST.replace("sqlite:///source.db", url) for url in (f"jdbc:{URL}", URL + ": x", f"'{URL}", f"[{URL}]")),
        *(LEAST.replace("sqlite:///source.db", url) for url in ("postgresql://me:canary #1@db", "mysql://me:canary")),
        LEAST.replace("url: sqlite:///source.db", f"url_file: {URL}"),
        LEAST.replace("sqlite:///source.db", URL).replace("      table", "\ttable"),
        f"models: {{m: {{source: {URL}}}}}",
        f"models: {{m: {{source: {{url:{URL}, table: t}}}}}}",
        "models: {m: {source: {url: postgresql://me:a,canary,b@db, table: t}}}",
        *(LEAST + f"{key}: {URL}" for key in ("listen", "interval", "database")),
        LEAST + f"state: {URL.replace('postgresql', 'mysql')}",
        in_model(f"windows: [{URL}]"),
        URL,
    ],
)
def test_no_refusal_echoes_a_password(refusal, text):
    assert "canary" not in refusal(text)

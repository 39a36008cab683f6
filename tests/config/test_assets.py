import pytest

from monitor.errors import AucmonError
from monitor.export.assets import write_assets
from tests.config.programs import CONFIG


def test_it_writes_the_rules_and_dashboards_over_an_older_copy(tmp_path):
    write_assets(tmp_path / "new")[0].write_text("older")
    written = {str(path.relative_to(tmp_path / "new")): path.read_text() for path in write_assets(tmp_path / "new")}
    names = [
        "prometheus/rules/aucmon.yml",
        "grafana/dashboards/aucmon-model.json",
        "grafana/dashboards/aucmon-overview.json",
    ]
    assert written == {name: (CONFIG / name).read_text() for name in names}


def test_the_example_for_alertmanager_is_written_once(tmp_path):
    example = write_assets(tmp_path)[-1]
    assert example.read_text() == (CONFIG / "alertmanager/alertmanager.yml").read_text()
    example.write_text("with the user's receivers")
    write_assets(tmp_path)
    assert example.read_text() == "with the user's receivers"


def test_a_file_in_the_way_is_an_expected_failure(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(AucmonError, match=r"cannot write the assets to .*taken"):
        write_assets(tmp_path / "taken")

"""The Prometheus rules and Grafana dashboards that match this version, and an example for Alertmanager."""

import shutil
from pathlib import Path

from monitor.errors import AucmonError

_PACKAGE = Path(__file__).resolve().parents[1]
_PATTERNS = ("prometheus/rules/*.yml", "grafana/dashboards/*.json")
_EXAMPLE = "alertmanager/alertmanager.yml"
"""Its user adds their receivers to it, so it is never written over."""


def shipped(folder: str) -> Path:
    """A wheel carries it inside the package; a checkout has it beside that."""
    packaged = _PACKAGE / f"_{folder}"
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


def write_assets(directory: Path) -> list[Path]:
    """Copies them under `directory`, over any earlier copy, and returns the files written."""
    origin, written = shipped("config"), []
    try:
        for pattern in _PATTERNS + (_EXAMPLE,) * (not (directory / _EXAMPLE).exists()):
            for asset in sorted(origin.glob(pattern)):
                target = directory / asset.relative_to(origin)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(asset, target)
                written.append(target)
    except OSError as error:
        raise AucmonError(f"cannot write the assets to {directory}: {error}. Name another directory.") from None
    return written

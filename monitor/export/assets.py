"""The Prometheus rules and Grafana dashboards that match this version."""

import shutil
from pathlib import Path

from monitor.errors import AucmonError

_PACKAGE = Path(__file__).resolve().parents[1]
_PATTERNS = ("prometheus/rules/*.yml", "grafana/dashboards/*.json")


def write_assets(directory: Path) -> list[Path]:
    """Copies them under `directory`, over any earlier copy, and returns the files written."""
    # A wheel carries them inside the package; a checkout has them beside it.
    packaged = _PACKAGE / "_assets"
    origin = packaged if packaged.is_dir() else _PACKAGE.parent / "config"
    written = []
    try:
        for pattern in _PATTERNS:
            for asset in sorted(origin.glob(pattern)):
                target = directory / asset.relative_to(origin)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(asset, target)
                written.append(target)
    except OSError as error:
        raise AucmonError(f"cannot write the assets to {directory}: {error}. Name another directory.") from None
    return written

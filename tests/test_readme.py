"""The README's quick start, as it is written, and the links between the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from monitor.times import DAY
from tests.support.files import scored, write
from tests.support.site import ENVIRONMENT
from tests.support.streams import probabilities

ROOT = Path(__file__).parent.parent


def run(first_words, folder, **variables):
    """The README's block of commands that starts so."""
    [commands] = re.findall(rf"```sh\n({first_words}.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    path = f"{Path(sys.executable).parent}{os.pathsep}{ENVIRONMENT['PATH']}"
    script = commands.replace("aucmon run", "aucmon run --once")
    environment = ENVIRONMENT | {"PATH": path, **variables}
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


def test_the_first_commands_lead_from_a_file_to_the_figures(tmp_path):
    labels, scores = scored()
    write(tmp_path / "scores.csv", label=labels, score=scores)
    assert f"{roc_auc_score(labels, scores):.3f}" in run("aucmon report", tmp_path).stdout


def test_the_quick_start_leads_from_a_url_to_the_figures(site):
    labels, scores = probabilities(np.random.default_rng(0), 900, positive_ratio=0.3)
    site.use_real_time().add_history(labels, scores, since=DAY // 2)
    done = run("aucmon init", site.folder, DATABASE_URL=site.url)
    exported = [float(value) for value in re.findall(r"^aucmon_roc_auc\{.*\} (\S+)$", done.stdout, re.MULTILINE)]
    assert np.isclose(exported, roc_auc_score(labels, scores)).any()


def test_every_link_in_the_docs_leads_somewhere():
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())]

    def exists(page, link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not anchor or not target.exists():
            return target.exists()
        headings = re.findall(r"^#+ (.+)$", target.read_text(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    assert links
    assert [(page.name, link) for page, link in links if not exists(page, link)] == []

"""Reports on frames and files. DuckDB and SQLAlchemy are imported only when one is asked for."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, get_args

from aucmon._inputs import as_in_a_config
from aucmon._results import Report
from monitor.errors import AucmonError
from monitor.settings.values import cohort_size
from monitor.times import system_clock

if TYPE_CHECKING:
    from monitor.inspection.mapping.choice import ColumnOptions


class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...


Data: TypeAlias = str | os.PathLike[str] | _Frame
"""A path or a glob, or a pandas, Polars or Arrow frame."""
Undated: TypeAlias = Literal["unlabeled", "negative"]


def report(
    data: Data,
    *,
    score: str | None = None,
    label: str | None = None,
    positive: object = None,
    time: str | None = None,
    by: str | int | None = None,
    segments: str | Iterable[str] = (),
    reference: Data | None = None,
    id: str | Iterable[str] = (),  # noqa: A002 - as the option is named
    for_each: str | None = None,
    deleted: str | None = None,
    undated: Undated | None = None,
) -> Report:
    """What `aucmon report FILE` gives. Columns that are not named are found, and bad input raises `ValueError`."""
    from monitor.cli.logs import as_text
    from monitor.export.page.values import moment
    from monitor.export.report.files import as_html
    from monitor.export.report.terminal import Terminal
    from monitor.inspection.without_config import report_on_data

    by = None if by is None else cohort_size(by)
    names = {"score": score, "label": label, "time": time, "for_each": for_each, "deleted": deleted}
    with _columns(names, undated, positive=positive, segment=segments, id=id) as columns:
        models = report_on_data(_checked(data), columns, by=by, with_charts=True, reference=_checked(reference))
    written = {"generated_at": moment(system_clock()), "by": by, "is_past": False, "models": models}
    Terminal(as_text, text := io.StringIO()).show(written, None)
    return Report(models, text.getvalue().rstrip(), as_html(written))


def explain(
    data: Data,
    *,
    reference: Data,
    score: str | None = None,
    label: str | None = None,
    positive: object = None,
    by: str | Iterable[str] = (),
    time: str | None = None,
    id: str | Iterable[str] = (),  # noqa: A002 - as the option is named
    deleted: str | None = None,
    undated: Undated | None = None,
) -> Report:
    """Why the AUC differs from the reference set's, and in which rows. `by` names the only columns to search."""
    from monitor.cli.explain import in_words
    from monitor.export.page.html import assemble
    from monitor.export.page.values import moment
    from monitor.inspection.without_config import explain_data

    if reference is None:
        raise ValueError("reference is None: pass the set to compare with, such as the test set")
    names = {"score": score, "label": label, "time": time, "deleted": deleted}
    with _columns(names, undated, positive=positive, id=id) as columns:
        model = explain_data(_checked(data), _checked(reference), columns, _many(by))
    written = {"generated_at": moment(system_clock()), "models": [model]}
    return Report([model], in_words(model), assemble("aucmon explain", "explain", written).text)


@contextmanager
def _columns(names: Mapping[str, object], undated: Undated | None, **lists: object) -> "Iterator[ColumnOptions]":
    """Within the block, a command's error becomes a `ValueError` that has keywords in place of options."""
    from monitor.inspection.mapping.choice import ColumnOptions

    if wrong := [key for key, name in names.items() if not isinstance(name, str | int | None)]:
        raise ValueError(f"{wrong[0]}= takes a column's name: for arrays, use evaluate")
    if undated not in (None, *get_args(Undated)):
        raise ValueError('undated= is "unlabeled" or "negative"')
    given: dict[str, Any] = {key: str(name) for key, name in names.items() if name is not None}
    given |= {key: _many(values) for key, values in lists.items()}
    try:
        yield ColumnOptions(undated=undated, **given)
    except AucmonError as error:
        said = str(error).replace("--segment", "--segments").replace("--for-each", "--for_each")
        raise ValueError(re.sub(rf"--(by|segments|{'|'.join(ColumnOptions._fields)})\b", r"\1=", said)) from None


def _checked(data: Data | None) -> Data | None:
    """A stream would not do, since the rows are read more than once."""
    if not (data is None or isinstance(data, str | os.PathLike) or hasattr(type(data), "columns")):
        raise ValueError(f"a {type(data).__name__} cannot be read: pass a path, or a pandas, Polars or Arrow frame")
    return _with_plain_columns(data) if hasattr(type(data), "reset_index") else data


def _with_plain_columns(frame: Any) -> Any:
    """DuckDB sees no index of pandas, and refuses a frame that has a column of periods."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    periods = [name for name, kind in frame.dtypes.items() if str(kind).startswith("period")]
    return frame.assign(**{str(name): frame[name].dt.start_time for name in periods}) if periods else frame


def _many(given: object) -> tuple[str, ...]:
    texts = [] if given is None else as_in_a_config(given)
    return (texts,) if isinstance(texts, str) else tuple(texts)

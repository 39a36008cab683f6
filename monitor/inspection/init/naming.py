"""What the name of a column or table says about it. A rating of `CERTAIN` or more needs no second look."""

import re
from collections.abc import Mapping

CERTAIN = 4


def _weighted(by_weight: Mapping[int, str]) -> dict[str, int]:
    return {word: weight for weight, listed in by_weight.items() for word in listed.split()}


_OF_THE_MODEL = "pred predicted prediction hat"
_OF_THE_TRUTH = "label labeled labelled outcome truth actual feedback"

SCORE = _weighted(
    {
        4: "score scores prob probability proba",
        2: f"p {_OF_THE_MODEL} confidence logit propensity likelihood risk pd pctr output",
        -6: "id threshold cutoff weight amount price latency label version year",
    }
)
LABEL = _weighted(
    {
        5: "label",
        4: "truth actual true gt target",
        3: "outcome obs observed y result",
        2: "class fraud churn churned default defaulted spam clicked click converted chargeback verdict survived",
        1: "is was has did status",
        -6: f"{_OF_THE_MODEL} score prob probability decision flagged version id at time date source",
    }
)
PREDICTED_AT = _weighted(
    {
        5: f"{_OF_THE_MODEL} scored scoring inference inferred served",
        4: "created",
        2: "timestamp ts event request requested logged",
        1: "time date datetime day dt at",
        -6: f"{_OF_THE_TRUTH} birth dob expires expiry due signup deleted",
        -3: "updated modified loaded ingested",
    }
)
LABELED_AT = _weighted(
    {5: _OF_THE_TRUTH, 3: "resolved reviewed confirmed verified closed observed reported result chargeback annotated"}
)
UPDATED_AT = _weighted({4: "updated modified changed", 3: "loaded ingested inserted synced"})
ID = _weighted({4: "id uuid guid", 3: "key pk uid", 2: "index rowid row no number ref"})
PREDICTIONS_TABLE = _weighted(
    {3: "predictions prediction scores scored inferences inference preds", -3: "old backup tmp"}
)
LABELS_TABLE = _weighted({3: "labels label outcomes outcome truth actuals feedback chargebacks conversions clicks"})
POSITIVE = _weighted(
    {
        1: "positive pos fraud fraudulent spam bad poor default defaulted churn churned malicious abuse anomaly "
        "abnormal malignant clicked click converted chargeback event",
        -1: "negative neg legit legitimate ham good benign normal ok genuine clean retained paid",
        -2: "not non no",
    }
)
UNDECIDED = frozenset(["na", "n/a", "nan", "null", "none", "\\n", "?", "-", "unknown", "pending", "unlabeled", "tbd"])
"""Labels that stand for the lack of one."""

_VERSION_WORDS = frozenset(["model", "version", "ver", "release"])
_SCORED_AGAIN = _weighted(
    {
        1: "customer cust user account acct client member subscriber borrower patient employee student person player "
        "merchant seller company store device machine product item sku loan policy contract subscription lead entity"
    }
)


def words(name: str) -> list[str]:
    """`fraudProb_v2` has fraud, prob, v and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def rating(name: str, vocabulary: Mapping[str, int]) -> int:
    """The best word for a role, less the worst against it."""
    weights = [0, *(vocabulary.get(word, 0) for word in words(name))]
    return max(weights) + min(weights)


def subject(name: str) -> list[str]:
    """What a score is of: `p_cat` and `catProbability` are of cat."""
    return [word for word in words(name) if SCORE.get(word, 0) <= 0]


def is_scored_again(name: str) -> bool:
    """A customer is scored day after day, where a payment is scored once."""
    return rating(name, _SCORED_AGAIN) > 0


def names_version(name: str) -> bool:
    """Any other word, as in `app_version`, makes it the version of something else."""
    own = set(words(name))
    return bool(own & _VERSION_WORDS) and own <= _VERSION_WORDS | {"id", "name", "tag", "ml"}

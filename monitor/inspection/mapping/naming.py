"""What the name of a column or table suggests. A name makes a candidate, and the sample has to bear it out."""

import re
from collections.abc import Set
from functools import cache


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


PREDICTED = _set("pred preds predicted predict prediction predictions hat yhat")
SCORE = _set("score scores prob probs probability probabilities proba probas")
OUTPUT = SCORE | PREDICTED | _set("p confidence conf logit logits propensity likelihood risk pd pctr output outputs")
PLAIN_OUTPUT = SCORE | _set("p y output outputs logit logits positive pos")
NO_SCORE = _set("id threshold cutoff weight amount price latency version year time ms count rank")

TRUTH = _set("truth actual actuals true gt groundtruth observed obs")
LABEL = TRUTH | _set("label labels target outcome y")
EVENT = _set("fraud fraudulent churn churned default defaulted spam clicked click converted chargeback")
OUTCOME = LABEL | EVENT | _set("result class verdict")
NO_LABEL = PREDICTED | _set(
    "scored prob probability decision flagged version id at time date source model prev previous prior earlier past "
    "before had history"
)

OF_PREDICTING = PREDICTED | _set("scored scoring inference inferred served")
TIME = _set("at on time timestamp ts date datetime day dt epoch utc ms us ns millis micros nanos unix")
OF_AN_EVENT = _set("created event request requested logged")
OF_LABELING = OUTCOME | _set("labeled labelled feedback resolved reviewed confirmed verified closed reported annotated")
OF_CHANGING = _set("updated modified changed")
NO_EVENT = OF_LABELING | OF_CHANGING | _set("birth dob expires expiry due signup deleted valid")

GONE = _set("deleted delete del removed purged erased discarded tombstone")
TRAINING = _set("train training trainset")
SPLITS = TRAINING | _set(
    "test testing val valid validation dev eval holdout oot live prod production serving inference"
)
COUNTER = _set("version ver revision seq sequence lsn scn offset")

ID = _set("id uuid guid key pk uid")
WEAK_ID = _set("index rowid row no number ref")
SCORED_AGAIN = _set(
    "customer cust user account acct client member subscriber borrower patient employee student person player "
    "merchant seller company store device machine product item sku loan policy contract subscription lead entity"
)

PREDICTIONS_TABLE = PREDICTED | _set("scores scored inferences inference payload capture")
COPIED_TABLE = _set("old backup bak tmp")
LABELS_TABLE = LABEL | _set("outcomes feedback chargebacks conversions clicks")

_POSITIVE = _set(
    "positive pos fraud fraudulent spam bad poor default defaulted churn churned malicious abuse anomaly abnormal "
    "malignant clicked click converted chargeback event"
)
_NEGATIVE = _set("negative neg legit legitimate ham good benign normal ok genuine clean retained paid not non no")
_LOADER = _set("loaded load ingested ingestion inserted synced extracted emitted imported etl dbt cdc kafka")
_FILLERS = _set(
    "is was has did ground model ml class value flag data response body payload endpoint capture metadata after airbyte"
)
"""Words that say nothing of a column's part, such as those of the envelopes around JSON."""
_AFTERWORDS = OF_LABELING - OUTCOME | _set("status ind bool col name within next in d days w weeks m months")
"""What may follow an outcome in its name, as in `churn_30d`."""
_IRREGULAR_PAST = _set("paid repaid bought sold left lost won went fell quit did was")
_KNOWN = OUTPUT | OUTCOME | OF_AN_EVENT | OF_LABELING | OF_CHANGING | ID | _set("is at time model name version deleted")


@cache
def words(name: str) -> list[str]:
    """`fraudProb_v2` has fraud, prob, v and 2. Two known words may have lost their capitals, as in `ISDELETED`."""
    found = []
    for word in re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()):
        pairs = ([word[:at], word[at:]] for at in range(2, len(word) - 1) if word not in _KNOWN)
        found += next(filter(_KNOWN.issuperset, pairs), [word])
    return found


def says(name: str, vocabulary: Set[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def subject(name: str, vocabulary: Set[str]) -> set[str]:
    """What else a name speaks of: `credit_score` of credit, where `model_score` speaks of nothing but a score."""
    return {word for word in words(name) if not word.isdigit()} - vocabulary - _FILLERS


def says_only(name: str, vocabulary: Set[str]) -> bool:
    return says(name, vocabulary) and not subject(name, vocabulary)


def akin(score: str, label: str) -> bool:
    """Whether both speak of one thing, as `readmission_risk` and `was_readmitted` do."""
    subjects = (subject(name, OUTPUT | LABEL | _AFTERWORDS) for name in (score, label))
    ours, theirs = ({word.removesuffix("ed")[:6] for word in each} for each in subjects)
    return bool(ours) and ours == theirs


def names_outcome(name: str) -> bool:
    """A name speaks of its last word: `loan_default` is an outcome, and `default_card` or `travel_class` is not."""
    said = [word for word in words(name) if word in subject(name, _AFTERWORDS)]
    ends_so = bool(said) and said[-1] in OUTCOME and (len(said) == 1 or said[-1] not in ("class", "result"))
    return ends_so or says(name, LABEL - {"target", "y"}) or says_only(name, OUTCOME)


def tells_of_an_event(name: str) -> bool:
    return any(word.endswith("ed") or word in _IRREGULAR_PAST for word in words(name))


def polarity(name: str) -> int:
    """1 for a class such as fraud, -1 for one such as legit or not fraud, and 0 if the name does not say."""
    return -1 if says(name, _NEGATIVE) else int(says(name, _POSITIVE))


def is_loaders(name: str) -> bool:
    """Loaders keep their own columns apart by an underscore in front."""
    return name.startswith("_") or says(name, _LOADER)


def id_subjects(table: str) -> set[str]:
    """The words that may stand beside `id` in the name of this table's id."""
    own = words(table)[-1:]
    return {*own, *(word.removesuffix("s") for word in own), "prediction", "request", "inference"}


def names_logit(name: str) -> bool:
    """The logarithms of probabilities are logits too."""
    return says(name, {"logit", "logits"}) or (says(name, {"log"}) and says(name, SCORE - {"score", "scores"}))


def names_version(name: str) -> bool:
    """Any other word, as in `app_version`, makes it the version of something else."""
    versions = _set("version ver release")
    return says(name, versions) and not subject(name, versions | {"id", "name", "tag"})


def names_model(name: str) -> bool:
    """A bare `model` may be a car's or a phone's."""
    models = _set("model endpoint classifier deployment")
    plain = {*words(name)} <= models | _set("name id key uri type ml served serving registered")
    return plain and says(name, models) and words(name) != ["model"]


def may_name_model(name: str) -> bool:
    """By what platforms file their models under."""
    said = "".join(word for word in words(name) if word not in ("id", "name", "type", "ml"))
    return said in _set("model usecase task project experiment pipeline algorithm estimator predictor servedentity")

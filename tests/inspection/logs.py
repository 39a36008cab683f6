"""One model's predictions, laid out as platforms and loaders write them. Each layout is a dict of tables."""

import json
import uuid
from datetime import UTC, timedelta

import numpy as np
from sklearn.metrics import roc_auc_score

from monitor.times import DAY, HOUR, to_datetime
from tests.support.site import START

ROWS = 400
_random = np.random.default_rng(7)

ID = np.arange(1, ROWS + 1)
TIME = [to_datetime(START - int(age)).replace(tzinfo=None) for age in np.linspace(5 * DAY, HOUR, ROWS)]
LABEL = (_random.random(ROWS) < 0.3).astype(int)
SCORE = 1 / (1 + np.exp(1 - 1.5 * LABEL - _random.normal(size=ROWS)))
NOISE = _random.random(ROWS)
COIN = _random.integers(0, 2, ROWS)
GONE = _random.random(ROWS) < 0.2
SAID = (SCORE > 0.5).astype(int)
CONFIDENCE = np.maximum(SCORE, 1 - SCORE)
LEANED_ON = (SCORE + NOISE > 1) * 1
WEAK = 0.4 * SCORE + 0.6 * NOISE
LOGITS = {"logit_0": 5 * NOISE, "logit_1": 5 * NOISE + np.log(SCORE / (1 - SCORE))}
WORDS = np.array(["legit", "fraud"])

ANIMALS = np.array(["cat", "dog", "o'fox"])
KIND = _random.choice(3, ROWS, p=[0.5, 0.3, 0.2])
_odds = np.exp(_random.normal(size=(ROWS, 3)) + 1.2 * np.eye(3)[KIND])
SHARES = _odds / _odds.sum(axis=1, keepdims=True)

RIGHT = ROWS, roc_auc_score(LABEL, SCORE)
RIGHT_OF_THREE = ROWS, roc_auc_score(KIND, SHARES, multi_class="ovr")
RIGHT_OF_KEPT = (~GONE).sum(), roc_auc_score(LABEL[~GONE], SCORE[~GONE])

KEYS = {"id": ID, "created_at": TIME}
PLAIN = KEYS | {"score": SCORE, "label": LABEL}
FEATURES = {
    "credit_score": _random.integers(300, 850, ROWS),
    "utilization": _random.random(ROWS),
    "customer_id": _random.integers(0, 300, ROWS),
    "zip": _random.integers(10_000, 99_999, ROWS),
    "is_mobile": (SCORE + NOISE > 1) * 1,
    "sex": np.take(["m", "f"], (SCORE + _random.random(ROWS) > 1) * 1),
    "last_login": [each - timedelta(days=int(days)) for each, days in zip(TIME, 90 * NOISE, strict=True)],
}


def uuids(count=ROWS, start=0):
    return [str(uuid.UUID(int=7**40 + start + number)) for number in range(count)]


def epoch(unit):
    return [int(each.replace(tzinfo=UTC).timestamp() * unit) for each in TIME]


def later(**delay):
    return [each + timedelta(**delay) for each in TIME]


def as_json(make, *columns):
    return [json.dumps(make(*row)) for row in zip(*(np.asarray(each).tolist() for each in columns), strict=True)]


def rows_of(columns, rows):
    return {name: np.array(values, object)[rows].tolist() for name, values in columns.items()}


def change_log(columns, **marks):
    """Each row as first written, and again when it turned out positive. `marks` gives a value for each of those."""
    rows = np.r_[np.arange(ROWS), np.flatnonzero(LABEL)]
    again = np.arange(len(rows)) >= ROWS
    changed = [TIME[row] + timedelta(minutes=int(second)) for row, second in zip(rows, again, strict=True)]
    marked = {name: np.take(pair, again) for name, pair in marks.items()}
    return rows_of(columns, rows) | {"label": again.astype(int), "updated_at": changed} | marked


def with_deletes(columns, **marks):
    """Each row, and a second one for each that was deleted."""
    rows = np.r_[np.arange(ROWS), np.flatnonzero(GONE)]
    return rows_of(columns, rows) | {name: [pair[0]] * ROWS + [pair[1]] * GONE.sum() for name, pair in marks.items()}


def class_rows(names, shares, truth, class_column="class"):
    rows = np.repeat(np.arange(ROWS), len(names))
    each = {"row_id": np.arange(len(rows)), class_column: [*names] * ROWS, "prob": shares.ravel()}
    return rows_of({"prediction_id": ID, "created_at": TIME} | truth, rows) | each


def ranked(names, shares):
    return sorted(zip(names, shares, strict=True), key=lambda pair: -pair[1])


def databricks():
    answers = as_json(lambda score: {"predictions": [score]}, SCORE)
    asked = as_json(lambda value: {"dataframe_records": [{"credit_score": value, "age": 40}]}, NOISE)
    served = {"databricks_request_id": uuids(), "client_request_id": [f"order-{each}" for each in ID]}
    served |= {"date": [f"{each:%Y-%m-%d}" for each in TIME], "timestamp_ms": epoch(1000), "status_code": [200] * ROWS}
    served |= {"execution_time_ms": (NOISE * 200).astype(int), "request": asked, "response": answers}
    return {"fraud_payload": served, "labels": {"order_id": served["client_request_id"], "label": LABEL}}


def sagemaker():
    def captured(score):
        output = {"observedContentType": "text/csv", "mode": "OUTPUT", "data": str(score), "encoding": "CSV"}
        return {"endpointInput": {"mode": "INPUT", "data": "1,0.5,7", "encoding": "CSV"}, "endpointOutput": output}

    def metadata(own, given, time):
        return {"eventId": own, "inferenceId": given, "inferenceTime": time}

    given, times = [f"order-{each}" for each in ID], [f"{each:%Y-%m-%dT%H:%M:%SZ}" for each in TIME]
    capture = {"captureData": as_json(captured, SCORE), "eventMetadata": as_json(metadata, uuids(), given, times)}
    truth = {
        "groundTruthData": as_json(lambda label: {"data": str(label), "encoding": "CSV"}, LABEL),
        "eventMetadata": as_json(lambda key: {"eventId": key}, given),
    }
    return {"data_capture": capture | {"eventVersion": ["0"] * ROWS}, "ground_truth": truth}


def bigquery_ml():
    def probs(score):
        return [{"label": label, "prob": share} for label, share in ranked([0, 1], [1 - score, score])]

    return {"t": KEYS | {"predicted_churned": SAID, "predicted_churned_probs": as_json(probs, SCORE), "churned": LABEL}}


def snowflake():
    def output(score):
        return {"class": str(score > 0.5), "logs": None, "probability": {"False": 1 - score, "True": score}}

    return {"T": {"ID": ID, "SCORED_AT": TIME, "LABEL": LABEL == 1, "PREDICTION": as_json(output, SCORE)}}


def debezium():
    def row(key, score, label, time):
        return {"id": key, "score": score, "label": label, "created_at": time}

    made = as_json(row, ID, SCORE, LABEL, epoch(10**6))
    gone = np.compress(GONE, made).tolist()
    events = {
        "before": [None] * ROWS + gone,
        "after": made + [None] * len(gone),
        "op": ["c"] * ROWS + ["d"] * len(gone),
    }
    return {"t": events | {"ts_ms": [epoch(1000)[-1]] * len(events["op"])}}


def one(columns):
    return {"t": columns}


def vertex(*shares):
    names, scores = zip(*ranked(ANIMALS.tolist(), shares), strict=True)
    return {"classes": names, "scores": scores}


_BOTH = np.c_[1 - SCORE, SCORE]
_SPOILED = PLAIN | {"score": np.where(GONE, NOISE, SCORE)}
_UNLABELED = KEYS | {"score": SCORE}

BINARY = {
    "the truth as a score": one(
        KEYS | {"actual_score": LABEL, "prediction_score": 100 * SCORE, "actual_label": WORDS[LABEL]}
    ),
    "a copy of the truth under a score's name": one(KEYS | {"fraud_score": LABEL, "p": SCORE, "label": LABEL}),
    "a bureau's score beside the model's": one(
        KEYS | {"credit_score": 300 + (500 * NOISE).astype(int), "pd": SCORE, "default": LABEL}
    ),
    "a logit beside its probability": one(KEYS | {"logit": np.log(SCORE / (1 - SCORE)), "prob": SCORE, "y": LABEL}),
    "two numbered columns": one(KEYS | {"LABEL": LABEL, "PREDICT_PROBA_0": 1 - SCORE, "PREDICT_PROBA_1": SCORE}),
    "two numbered columns and words": one(KEYS | {"label": WORDS[LABEL], "proba_0": SCORE, "proba_1": 1 - SCORE}),
    "two named columns and a flag": one(KEYS | {"p_churn": SCORE, "p_stay": 1 - SCORE, "churned": LABEL == 1}),
    "two columns in percent": one(KEYS | {"score_no": 100 - 100 * SCORE, "score_yes": 100 * SCORE, "target": LABEL}),
    "a confidence": one(KEYS | {"label": LABEL, "predicted_label": SAID, "confidence": CONFIDENCE}),
    "a confidence in percent": one(
        KEYS | {"actual": WORDS[LABEL], "prediction": WORDS[SAID], "prediction_score": 100 * CONFIDENCE}
    ),
    "a pipeline's label and score": one(
        KEYS | {"label": np.take(["NEGATIVE", "POSITIVE"], SAID), "score": CONFIDENCE, "target": LABEL}
    ),
    "features that are logarithms": one(
        KEYS | {"label": LABEL, "fraud_risk": SCORE, "log_risk_0": np.log(NOISE), "log_risk_1": np.log(WEAK)}
    ),
    "a probability beside logits, one of them text": one(
        PLAIN | LOGITS | {"logit_0": ["error", *map(str, LOGITS["logit_0"][1:])]}
    ),
    "a score that names its horizon": one(
        KEYS | {"p_repaid_90d": SCORE, "repaid_30d": LABEL * COIN, "repaid_90d": LABEL}
    ),
    "a confidence inside JSON": one(
        KEYS
        | {
            "ground_truth": WORDS[LABEL],
            "response": as_json(lambda said, score: [{"label": said, "score": score}], WORDS[SAID], CONFIDENCE),
        }
    ),
    "a confidence in a column of any name": one(
        KEYS | {"sentiment": WORDS[SAID], "score": CONFIDENCE, "human_label": WORDS[LABEL]}
    ),
    "a confidence and a truth of any name": one(
        KEYS | {"bought": WORDS[LABEL], "prediction_label": WORDS[SAID], "prediction_score": CONFIDENCE}
    ),
    "a confidence, and the truth elsewhere": {
        "t": KEYS | {"label": WORDS[SAID], "confidence": CONFIDENCE},
        "ground_truth": {"id": ID, "label": WORDS[LABEL]},
    },
    "a queue of high scores": one(PLAIN | {"score": 0.5 + SCORE / 2, "is_new": np.where(NOISE < 0.2, COIN, LABEL)}),
    "an outcome by its values": one(
        _UNLABELED
        | {"sex": np.take(["m", "f"], (SCORE + NOISE > 1) * 1), "status": np.take(["paid", "defaulted"], LABEL)}
    ),
    "a change log whose id is not named so": one(
        change_log({"txn": uuids(), "score": SCORE, "created_at": TIME}) | {"_fivetran_id": uuids(ROWS + LABEL.sum())}
    ),
    "labels under keys of any name": {
        "t": {"request_id": uuids(), "order": uuids(start=ROWS), "created_at": TIME, "score": SCORE},
        "disputes": {"reference": uuids(start=ROWS), "is_fraud": LABEL},
    },
    "a predicted class beside a true score": one(PLAIN | {"prediction": SAID}),
    "a label that is the score's cut": one(KEYS | {"score": SCORE, "label": SAID, "churned": LABEL}),
    "a flag before the outcome": one(KEYS | {"has_car": COIN == 1, "y_pred_proba": SCORE, "repaid": LABEL * 1.0}),
    "a flag that the model leans on": one(
        KEYS | {"fraud_on_file": (SCORE + NOISE > 1) * 1, "score": SCORE, "is_fraud": LABEL}
    ),
    "an outcome with its horizon": one(_UNLABELED | {"owns_home": LEANED_ON, "churn_30d": LABEL}),
    "an outcome at the end of a name": one(_UNLABELED | {"default_card": LEANED_ON, "loan_default": LABEL}),
    "an event that is as common as the score says": one(_UNLABELED | {"owns_home": COIN, "survived": LABEL}),
    "an earlier outcome": one(_UNLABELED | {"had_chargeback": LEANED_ON, "repaid": LABEL}),
    "a risk score beside a weaker share": one(KEYS | {"risk_score": SCORE, "usage": WEAK**0.5, "label": LABEL}),
    "a feature as high as the outcome is common": one(
        KEYS | {"risk_score": SCORE, "usage": 0.7 * WEAK, "label": LABEL}
    ),
    "a feature that is named as an event": one(KEYS | {"pd": SCORE, "employed": LEANED_ON, "default": LABEL}),
    "users' actions that were scored": one(PLAIN | {"action": np.take(["insert", "delete"], GONE)}),
    "both classes in order of rank": one(
        KEYS
        | {"label": WORDS[LABEL], "class_1": WORDS[SAID], "score_1": CONFIDENCE}
        | {"class_2": WORDS[1 - SAID], "score_2": 1 - CONFIDENCE}
    ),
    "a leak beside a plain score": one(PLAIN | {"usage": (LABEL + 2 * NOISE) / 3}),
    "a feature named like a label": one(KEYS | {"target_market": COIN, "score": SCORE, "converted": LABEL}),
    "a list of two inside JSON": one(
        KEYS | {"label": LABEL, "response": as_json(lambda score: {"predictions": [[1 - score, score]]}, SCORE)}
    ),
    "JSON inside JSON": one(
        KEYS | {"label": LABEL, "payload": as_json(lambda score: {"body": json.dumps({"risk score": score})}, SCORE)}
    ),
    "a row for each of two classes": one(class_rows([0, 1], _BOTH, {"churned": LABEL}, "label")),
    "a change log with a loader's id": one(
        change_log({"transaction_id": ID, "score": SCORE, "created_at": TIME}) | {"_dlt_id": uuids(ROWS + LABEL.sum())}
    ),
    "a change log with a counter": one(
        change_log({"order_id": uuids(), "score": SCORE, "created_at": TIME}) | {"id": np.arange(ROWS + LABEL.sum())}
    ),
    "a change log of customers": one(
        change_log({"customer_id": ID % 50, "score": SCORE, "created_at": TIME})
        | {"row_id": np.arange(ROWS + LABEL.sum())}
    ),
    "a history table": one(
        change_log(_UNLABELED)
        | {"_dlt_valid_to": [TIME[-1] if each else None for each in LABEL] + [None] * LABEL.sum()}
    ),
    "nanoseconds": one({"id": ID, "ts": epoch(10**9), "score": SCORE, "label": LABEL}),
    "labels under the other id": {
        "t": {"eventId": uuids(), "inferenceId": uuids(start=ROWS), "inferenceTime": TIME, "endpointOutput": SCORE},
        "ground_truth": {"eventId": uuids(start=ROWS), "label": LABEL},
    },
    "labels with a counter of their own": {
        "payments": _UNLABELED | {"is_mobile": (SCORE + NOISE > 1) * 1},
        "reviews": {"id": ID, "payment_id": ID[::-1], "is_fraud": LABEL[::-1]},
        "churn_labels": {"id": ID, "label": COIN},
    },
    "two columns with a feature between": one(
        KEYS | {"prob_0": 1 - SCORE, "usage": NOISE, "prob_1": SCORE, "label": LABEL}
    ),
    "a score and an outcome of one stem, among features": one(
        KEYS | FEATURES | {"readmission_risk": SCORE, "readmitted": LABEL}
    ),
    "a feature of the score's stem": one(KEYS | {"loan_score": SCORE, "has_loan": COIN, "defaulted": LABEL}),
    "a score of any subject in percent": one(KEYS | {"open_rate": NOISE, "lead_score": 100 * SCORE, "y": LABEL}),
    "a feature that is named label": one(KEYS | {"label": WORDS[COIN], "churn_score": SCORE, "churned": LABEL}),
    "a plain table with many features": one(FEATURES | PLAIN | {"app_deleted": COIN}),
    "names that lost their capitals": one(
        {"ID": ID, "CREATEDAT": TIME, "ACTUALSCORE": LABEL, "PREDICTIONSCORE": SCORE, "ACTUALLABEL": LABEL}
    ),
    "a change log whose id is a number of any name": one(
        change_log({"payment": ID + 7000, "score": SCORE, "created_at": TIME}) | {"id": np.arange(ROWS + LABEL.sum())}
    ),
    "a change log with only the time of each change": one(
        {
            name.replace("updated_at", "ts"): values
            for name, values in change_log({"prediction_id": ID, "score": SCORE}).items()
        }
        | {"id": np.arange(ROWS + LABEL.sum())}
    ),
    "reasons that are named as outcomes": one(
        PLAIN | {"reason": np.where(LABEL, np.take(["fraud", "chargeback"], COIN), "")}
    ),
    "a band of the score, and a task for each row": one(
        PLAIN | {"band": np.where(SCORE > 0.4, "high", "low"), "task_id": ID + 500}
    ),
    "a bureau's score with a placeholder": one(PLAIN | {"bureau_score": np.where(GONE, -1, NOISE)}),
    "a feature that is called current, and a row sent twice": one(
        rows_of(PLAIN | {"is_current_customer": ~GONE}, np.r_[ID - 1, GONE.argmax()])
    ),
    "a loan that is current until it defaults": one(change_log(PLAIN, is_current=(1, 0))),
    "a label beside a narrower outcome": one(PLAIN | {"chargeback": LABEL * (NOISE < 0.85)}),
    "a confidence, its result and an outcome": one(KEYS | {"result": SAID, "confidence": CONFIDENCE, "is_spam": LABEL}),
    "a provisional label and a final one": {
        "t": _UNLABELED,
        "labels": {
            "id": np.r_[ID, ID],
            "label": np.r_[LABEL ^ (NOISE < 0.05), LABEL],
            "stage": np.repeat(["provisional", "final"], ROWS),
            "labeled_at": later(minutes=1) + later(minutes=9),
        },
    },
    "a label that was withdrawn and then confirmed": {
        "t": _UNLABELED,
        "labels": {
            "id": np.r_[ID, ID[GONE]],
            "label": np.r_[LABEL, LABEL[GONE]],
            "is_deleted": np.r_[GONE, ~GONE[GONE]],
            "labeled_at": later(minutes=1) + np.array(later(minutes=9))[GONE].tolist(),
        },
    },
    "a label that was withdrawn and given again": {
        "t": _UNLABELED,
        "labels": {
            "id": np.r_[ID, ID[GONE]],
            "label": np.r_[LABEL ^ GONE, LABEL[GONE]],
            "is_deleted": np.r_[GONE, ~GONE[GONE]],
        },
    },
    "a sign that is a feature": one(PLAIN | {"sign": 1 - 2 * COIN}),
    "a labeling tool's own flag": {
        "t": _UNLABELED | {"task_id": ID[::-1]},
        "annotations": {"task_id": ID[::-1], "ground_truth": [False] * ROWS, "choice": WORDS[LABEL]},
    },
    "Databricks": databricks(),
    "SageMaker": sagemaker(),
    "BigQuery ML": bigquery_ml(),
    "Snowflake": snowflake(),
}
THREE_CLASSES = {
    "three numbered columns": one(KEYS | {"LABEL": KIND} | {f"PREDICT_PROBA_{k}": SHARES[:, k] for k in range(3)}),
    "three columns numbered from 0 and labels from 1": one(
        KEYS | {"label": KIND + 1} | {f"prob_{k}": SHARES[:, k] for k in range(3)}
    ),
    "three columns and the largest": one(
        KEYS
        | {"label": ANIMALS[KIND], "predicted": ANIMALS[SHARES.argmax(axis=1)], "confidence": SHARES.max(axis=1)}
        | {f"p_{name}": SHARES[:, k] for k, name in enumerate(ANIMALS)}
    ),
    "three columns, and the truth elsewhere": {
        "t": KEYS | {f"prob_{k}": SHARES[:, k] for k in range(3)},
        "labels": {"id": np.r_[ID[::-1], 0], "label": np.r_[KIND[::-1], 0]},
    },
    "lists of classes and scores": one(KEYS | {"label": ANIMALS[KIND], "prediction": as_json(vertex, *SHARES.T)}),
    "three logits": one(
        KEYS
        | {"label": ANIMALS[KIND]}
        | {f"logit {of}": np.log(SHARES[:, at]) + NOISE for at, of in enumerate(ANIMALS)}
    ),
    "three logits whose classes sound like features": one(
        KEYS
        | {"label": np.take(["price", "time", "other"], KIND)}
        | {f"logit_{of}": np.log(SHARES[:, at]) + NOISE for at, of in enumerate(["price", "time", "other"])}
    ),
    "a row for each of three logits": one(
        {
            name.replace("prob", "logit"): values
            for name, values in class_rows(range(3), np.log(SHARES) + NOISE[:, None], {"true_label": KIND}).items()
        }
    ),
    "a row for each of three classes": one(
        class_rows(ANIMALS.tolist(), SHARES, {"true_label": ANIMALS[KIND].tolist()})
    ),
}
DELETED = {
    "Airbyte": one(
        {"_airbyte_raw_id": uuids(), "_airbyte_extracted_at": later(minutes=50)}
        | _SPOILED
        | {"_ab_cdc_deleted_at": [TIME[-1] if each else None for each in GONE]}
    ),
    "Debezium": debezium(),
    "Fivetran": one(_SPOILED | {"_fivetran_deleted": GONE}),
    "a flag as text": one(_SPOILED | {"__deleted": np.take(["false", "true"], GONE)}),
    "a placeholder for a failed call": one(PLAIN | {"score": np.where(GONE, -1, SCORE)}),
    "a placeholder beside percentages": one(PLAIN | {"score": np.where(GONE, 9999, 100 * SCORE)}),
    "a soft delete": one(_SPOILED | {"is_deleted": GONE * 1}),
    "a flag by another word": one(_SPOILED | {"is_removed": GONE}),
    "a sign": one(_SPOILED | {"_sign": 1 - 2 * GONE, "_version": ID % 3}),
    "a flag that lost its capitals": one(_SPOILED | {"ISDELETED": GONE}),
    "a short flag": one(_SPOILED | {"DEL_FLAG": GONE * 1}),
    "a stream of changes": one(with_deletes(_SPOILED, **{"METADATA$ACTION": ("INSERT", "DELETE")})),
    "a mark as a letter": one(_SPOILED | {"DELETE_IND": np.take(["N", "Y"], GONE)}),
    "a log of numbered operations": one(with_deletes(_SPOILED, **{"__$operation": (2, 1)})),
    "a log of operations of any name": one(with_deletes(_SPOILED, eventName=("INSERT", "REMOVE"))),
    "a loader's status": one(_SPOILED | {"_row_status": np.take(["ACTIVE", "DELETED"], GONE)}),
    "a log of operations in two words": one(with_deletes(_SPOILED, change_type=("UPDATE-INSERT", "DELETE"))),
    "a log of operations": one(with_deletes(_SPOILED, __op=("c", "d"))),
    "a log with a flag": one(with_deletes(_SPOILED, __deleted=("false", "true"))),
}
LAYOUTS = {
    name: (tables, right)
    for layouts, right in ((BINARY, RIGHT), (THREE_CLASSES, RIGHT_OF_THREE), (DELETED, RIGHT_OF_KEPT))
    for name, tables in layouts.items()
}

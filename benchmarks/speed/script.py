"""The yardstick: fetch label and score, and call scikit-learn. Prints the seconds that took, imports aside."""

import sys
import time

import numpy as np
import sqlalchemy as sa
from sklearn.metrics import roc_auc_score

url, table = sys.argv[1:]
cursor = sa.create_engine(url).raw_connection().cursor()
started = time.perf_counter()
cursor.execute(f"SELECT label, score FROM {table}")
labels, scores = np.array(cursor.fetchall()).T
roc_auc_score(labels, scores)
print(time.perf_counter() - started)

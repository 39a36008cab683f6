"""The yardstick: fetch the columns, and call scikit-learn. Prints the seconds that took, imports aside."""

import sys
import time

import numpy as np
import sqlalchemy as sa
from sklearn.metrics import roc_auc_score

url, table, columns = sys.argv[1:]
cursor = sa.create_engine(url).raw_connection().cursor()
started = time.perf_counter()
cursor.execute(f"SELECT {columns} FROM {table}")
labels, scores, *weights = np.array(cursor.fetchall()).T
roc_auc_score(labels, scores, sample_weight=weights[0] if weights else None)
print(time.perf_counter() - started)

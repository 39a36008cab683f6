"""What readers of a source hold: a transaction, and the dialect in which to write its SQL."""

from monitor.source.databases.dialect import Dialect
from monitor.source.transaction import Row, Transaction

__all__ = ["Row", "Session"]


class Session(Transaction):
    dialect: Dialect

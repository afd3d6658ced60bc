"""Copies runs to MLflow and back.

MLflow is imported only by a second process (`worker`). Its start-up then overlaps the run, it cannot
touch the caller's active run or settings, and a server that hangs can be walked away from.
"""

from ragpill.tracking.tracker import Tracker, may_be_in_mlflow

__all__ = ["Tracker", "may_be_in_mlflow"]

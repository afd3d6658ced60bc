"""Copies runs to MLflow and back.

Only a second process (`worker`) imports MLflow. That way MLflow starts up while the run is under way, and
cannot touch the caller's active run or settings. If its server hangs, ragpill can abandon the process.
"""

from ragpill.tracking.tracker import Tracker, end_unused_process, may_be_in_mlflow, start_early

__all__ = ["Tracker", "end_unused_process", "may_be_in_mlflow", "start_early"]

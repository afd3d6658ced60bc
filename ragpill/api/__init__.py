"""What users call. Each function joins the parts below this layer into one job."""

from ragpill.api.runs import Interrupted

__all__ = ["Interrupted"]

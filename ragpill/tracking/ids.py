"""The ids of what is sent to MLflow. They are derived from the run, so sending twice stores only once."""

from hashlib import blake2b


def hex_id(size: int, *parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=size).hexdigest()


def trace_id(mlflow_run_id: str, case_id: str, attempt: int) -> str:
    return f"tr-{hex_id(16, mlflow_run_id, case_id, attempt)}"


def assessment_id(trace: str, name: str, source_type: str) -> str:
    return f"a-{hex_id(16, trace, name, source_type)}"

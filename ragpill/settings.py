"""Settings: an argument, then a `RAGPILL_*` variable, then `.env`, then the default."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ragpill.errors import UsageError


class EnvSettings(BaseSettings):
    """The base of ragpill's settings classes. A bad value is a `UsageError` that names its variable."""

    model_config = SettingsConfigDict(
        env_prefix="RAGPILL_", env_file=".env", env_ignore_empty=True, extra="ignore"
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**{name: value for name, value in values.items() if value is not None})
        except UnicodeDecodeError:
            raise UsageError("cannot read .env. Save it as UTF-8.") from None
        except ValidationError as error:
            prefix = self.model_config.get("env_prefix", "")
            problems = (
                f"{name} ({prefix}{name.upper()}): {problem['msg']}"
                for problem in error.errors()
                for name in map(str, problem["loc"][:1] or ["settings"])
            )
            raise UsageError("; ".join(problems)) from None


class _Home(EnvSettings):
    home: Path = Path(".ragpill")


def home(*, create: bool = False) -> Path:
    """The folder that holds ragpill's state. Pass `create=True` before writing there."""
    folder = _Home().home.expanduser().resolve()
    if create:
        create_home(folder)
    return folder


def create_home(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):  # not in a folder of the user's that RAGPILL_HOME happens to name
        (folder / ".gitignore").write_text("*\n")

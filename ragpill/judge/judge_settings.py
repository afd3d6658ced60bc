from typing import Annotated

from pydantic import Field, InstanceOf, SecretStr
from pydantic_ai.models import Model
from pydantic_settings import NoDecode, SettingsConfigDict

from ragpill.settings import EnvSettings


class JudgeSettings(EnvSettings):
    """Each field is also the variable `RAGPILL_JUDGE_<FIELD>`. There is no default model or host."""

    model_config = SettingsConfigDict(env_prefix="RAGPILL_JUDGE_")

    model: Annotated[str | InstanceOf[Model] | None, NoDecode] = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    concurrency: int = Field(default=16, ge=1)
    requests_per_minute: float | None = Field(default=None, gt=0)
    batch_size: int = Field(default=8, ge=1, le=8)
    temperature: float | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    timeout: float = Field(default=120, gt=0)
    retries: int = Field(default=4, ge=0)
    cache: bool = True

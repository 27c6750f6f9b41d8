"""The `TASTEMAP_*` environment variables."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tastemap.errors import InputError


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TASTEMAP_", env_ignore_empty=True, frozen=True)

    database_url: str = Field("sqlite:///tastemap.db", repr=False)
    api_key: str | None = Field(None, repr=False)
    read_key: str | None = Field(None, repr=False)
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    public_attributes: Annotated[tuple[str, ...], NoDecode] = ()
    retrain_cron: str = "0 * * * *"
    timezone: ZoneInfo = ZoneInfo("UTC")
    keep_models: int = Field(5, ge=1)
    keep_logs_days: float = Field(30, gt=0, le=10_000)
    conversion_window_days: float = Field(7, gt=0, le=10_000)
    public_lists_per_hour: int = Field(100_000, ge=1)  # tracked for the read key, by each worker
    dask_scheduler: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("cors_origins", "public_attributes", mode="before")
    @classmethod
    def _split(cls, text: object, field: ValidationInfo) -> object:
        if not isinstance(text, str):
            return text
        if field.field_name == "cors_origins":
            return [origin.rstrip("/") for origin in text.replace(",", " ").split()]
        return [name.strip() for name in text.split(",") if name.strip()]

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.read_key and not self.api_key:
            raise ValueError("TASTEMAP_READ_KEY is set without TASTEMAP_API_KEY: set both")
        if self.read_key and self.read_key == self.api_key:
            raise ValueError("TASTEMAP_READ_KEY is public, so it must differ from TASTEMAP_API_KEY")
        if "*" in self.cors_origins and not self.api_key:
            raise ValueError("TASTEMAP_CORS_ORIGINS=* needs TASTEMAP_API_KEY to be set")
        return self

    @property
    def conversion_window(self) -> timedelta:
        return timedelta(self.conversion_window_days)

    def environment(self) -> dict[str, str]:
        """The variables that give a child process this same configuration."""
        values = {name: ",".join(v) if isinstance(v, tuple) else v for name, v in self}
        return {f"TASTEMAP_{name.upper()}": str(value or "") for name, value in values.items()}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tastemap"


def load_config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        fault = error.errors()[0]
        name = "".join(f"TASTEMAP_{str(field).upper()}: " for field in fault["loc"][:1])
        raise InputError(name + fault["msg"].removeprefix("Value error, ")) from None

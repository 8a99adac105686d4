"""Settings: the defaults, then config.toml, then the environment. Commands apply their flags last."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from threadseek.forum.errors import InputError

DEFAULT_FILE = Path("config.toml")
ENVIRONMENT_PREFIX = "THREADSEEK_"
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

Count = Annotated[int, msgspec.Meta(ge=0)]
Hours = Annotated[float, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Host = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9.-]+(:[0-9]+)?\Z")]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ImportSettings(Section, frozen=True):
    date_order: Literal["auto", "dmy", "mdy"] = "auto"
    encoding: str = ""
    base_url: str = ""
    public_forums: tuple[str, ...] = ()
    read_as: Literal["auto", "guest", "member"] = "auto"
    recheck_hours: Positive = 24
    lock_wait_seconds: Count = 5
    purge_hours: Hours = 24
    stale_hours: Hours = 0

    @property
    def text_encoding(self) -> str:
        return self.encoding or "utf-8"

    @property
    def as_member(self) -> bool:
        return self.read_as == "member"


class ClusterSettings(Section, frozen=True):
    url: str = ""
    api_key: str = ""
    username: str = ""
    password: str = ""
    ca_certs: str = ""
    index_prefix: str = "threadseek"
    archive_id: str = ""
    shards: Positive = 1
    replicas: Count = 0
    timeout_seconds: Positive = 30

    def __repr__(self) -> str:
        return "ClusterSettings(...)"  # the address may hold a password too


class MeaningSettings(Section, frozen=True):
    model: str = DEFAULT_ENCODER

    @property
    def encoder(self) -> str:
        """The hub id or folder; empty for none."""
        return "" if self.model.strip().lower() == "none" else self.model.strip()


class SiteSettings(Section, frozen=True):
    name: str = "Threadseek"
    logo: str = ""
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8000
    path_prefix: str = ""
    public_url: str = ""
    allow_indexing: bool = False
    show_evaluation: bool = False
    picture_hosts: tuple[Host, ...] = ()
    forum_url: str = ""
    allowed_origins: tuple[str, ...] = ()
    open_results: Literal["here", "forum"] = "here"
    colour: str = ""
    style_sheet: str = ""
    proxies: tuple[str, ...] = ()


class SignInSettings(Section, frozen=True):
    owner_password: str = ""
    members_password: str = ""
    members_header: str = ""
    secret_key: str = ""

    def __repr__(self) -> str:
        return "SignInSettings(...)"

    @property
    def guards_members(self) -> bool:
        return bool(self.members_password or self.members_header)


class Settings(Section, frozen=True):
    data: str = "threadseek-data"
    language: str = "english"
    workers: Count = 0
    importing: ImportSettings = msgspec.field(default_factory=ImportSettings, name="import")
    meaning: MeaningSettings = msgspec.field(default_factory=MeaningSettings)
    elasticsearch: ClusterSettings = msgspec.field(default_factory=ClusterSettings)
    site: SiteSettings = msgspec.field(default_factory=SiteSettings)
    sign_in: SignInSettings = msgspec.field(default_factory=SignInSettings)

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "language", self.language.strip().lower())

    @property
    def data_folder(self) -> Path:
        return Path(self.data).expanduser()

    @property
    def models_folder(self) -> Path:
        """Where `train` keeps the models fitted to this forum."""
        return self.data_folder / "models"

    @property
    def reports_folder(self) -> Path:
        """Where `evaluate --report` keeps the copies that /evaluation lists."""
        return self.data_folder / "reports"

    @property
    def cache_folder(self) -> Path:
        """What importers keep of a live source."""
        return self.data_folder / "cache"

    @property
    def worker_count(self) -> int:
        return self.workers or min(os.cpu_count() or 1, 8)


def load_settings(file: Path | str | None = None, environment: Mapping[str, str] = os.environ) -> Settings:
    """Read `file`, or ./config.toml if there is one, and lay THREADSEEK_* variables over it."""
    if file is None and DEFAULT_FILE.is_file():
        file = DEFAULT_FILE
    try:
        written = tomllib.loads(Path(file).read_text("utf-8-sig")) if file else {}
        values: dict[str, Any] = msgspec.to_builtins(msgspec.convert(written, Settings))
    except (OSError, ValueError) as error:
        raise InputError(file, _in_users_words(error)) from error
    _override(values, environment, ENVIRONMENT_PREFIX)
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"a {ENVIRONMENT_PREFIX}* variable", _in_users_words(error)) from error


def _override(values: dict[str, Any], environment: Mapping[str, str], prefix: str) -> None:
    for key, value in values.items():
        variable = prefix + key.upper()
        if isinstance(value, dict):
            _override(value, environment, variable + "_")
        elif text := environment.get(variable):
            values[key] = text.split(",") if isinstance(value, tuple | list) else text


def _in_users_words(error: Exception) -> str:
    return str(error).replace("Object contains unknown field", "unknown setting").replace("`$.", "`")

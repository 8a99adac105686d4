"""Passwords, and the signed cookie that remembers that one was given."""

import hmac
import math
import secrets
import time
from datetime import timedelta
from pathlib import Path
from typing import Literal

from filelock import FileLock
from flask import Flask, current_app, session
from limits import RateLimitItemPerMinute
from limits.strategies import FixedWindowRateLimiter
from werkzeug.exceptions import TooManyRequests

from threadseek.forum.arrays.files import replacing
from threadseek.forum.errors import InputError
from threadseek.forum.settings import Settings
from threadseek.search.web.access.attempts import SharedCounters
from threadseek.search.web.access.clients import client_name
from threadseek.search.web.site import current_site, path_prefix

Role = Literal["owner", "members"]

FOLDER = "sign-in"
WRONG_GUESSES = RateLimitItemPerMinute(5, 15)
SIGNED_IN = timedelta(days=14)


def set_up_sessions(app: Flask, settings: Settings) -> None:
    app.config.update(
        SECRET_KEY=secret_key(settings),
        SESSION_COOKIE_NAME="threadseek",
        SESSION_COOKIE_PATH=path_prefix(settings.site) or "/",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=settings.site.public_url.startswith("https:"),
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SIGNED_IN,
        WTF_CSRF_TIME_LIMIT=None,  # a token lasts as long as its cookie
    )


def secret_key(settings: Settings) -> str:
    """The setting, or else a random key that is made once, whichever process comes first."""
    folder = settings.data_folder / FOLDER
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            return settings.sign_in.secret_key or _stored_key(folder / "secret-key")
    except OSError as error:
        raise InputError(folder, f"signing in needs to write here: {error.strerror}") from error


def holds(role: Role) -> bool:
    """Whether this visitor has signed in with the present password."""
    return bool(_password(role)) and hmac.compare_digest(session.get(role, ""), _seal(_password(role)))


def sign_in(role: Role) -> None:
    session[role] = _seal(_password(role))
    session.permanent = True


def sign_out(role: Role) -> None:
    session.pop(role, None)


def is_right(role: Role, guess: str) -> bool:
    """Raises TooManyRequests, whatever the guess, to a client who has guessed wrong too often."""
    counters = SharedCounters(current_site().settings.data_folder / FOLDER / "attempts.sqlite")
    limiter, client = FixedWindowRateLimiter(counters), _seal(f"{role} {client_name()}")
    if not limiter.test(WRONG_GUESSES, client):
        seconds = math.ceil(limiter.get_window_stats(WRONG_GUESSES, client).reset_time - time.time())
        raise TooManyRequests(
            f"Too many wrong passwords. Try again in {math.ceil(seconds / 60)} min.", retry_after=seconds
        )
    if _password(role) and hmac.compare_digest(_seal(guess), _seal(_password(role))):
        return True
    limiter.hit(WRONG_GUESSES, client)
    return False


def _password(role: Role) -> str:
    given = current_site().settings.sign_in
    return given.owner_password if role == "owner" else given.members_password


def _seal(text: str) -> str:
    """Tells texts apart, and says nothing of them to whoever lacks the key."""
    return hmac.new(current_app.config["SECRET_KEY"].encode(), ascii(text).encode(), "sha256").hexdigest()


def _stored_key(file: Path) -> str:
    if not (file.exists() and file.stat().st_size):
        with replacing(file) as new:
            new.write(secrets.token_hex(32).encode())
    return file.read_text("latin-1")

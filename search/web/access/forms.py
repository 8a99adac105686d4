"""The sign-in page, and the check that a form was sent from one of our own pages."""

import re
import secrets
from urllib.parse import quote

from flask import Response, redirect, render_template, request, url_for
from flask_wtf.csrf import CSRFError, validate_csrf
from werkzeug import Response as AnyResponse
from werkzeug.exceptions import TooManyRequests, Unauthorized
from wtforms import ValidationError

from threadseek.search.web.access.passwords import Role, is_right, sign_in

# The page loads nothing, so that every other address can stay closed.
POLICY = (
    "default-src 'none'; style-src 'nonce-{}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")  # browsers read // and /\ as the start of another site's address


def check_token() -> None:
    try:
        validate_csrf(request.form.get("csrf_token"))
    except ValidationError as error:
        raise CSRFError(
            "That form has expired, or cookies are off. Reload its page and try again."
        ) from error


def return_address(otherwise: str) -> str:
    """Where the form asks to go next, if that is on this site."""
    asked = request.values.get("next", "")
    return asked if OWN_PATH.fullmatch(asked) else otherwise


def this_address() -> str:
    query = quote(request.query_string, safe="%&=+")
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")


def ask_to_sign_in(endpoint: str, message: str) -> AnyResponse:
    """A person is led to the form. A program is told why it was refused."""
    if request.method == "GET" and "text/html" in request.accept_mimetypes.values():
        return redirect(url_for(endpoint, next=this_address()))
    raise Unauthorized(message)


def sign_in_page(role: Role, home: str) -> AnyResponse:
    problem, status, headers = "", 200, {"Cache-Control": "no-store"}
    if request.method == "POST":
        try:
            check_token()
            if is_right(role, request.form.get("password", "")):
                sign_in(role)
                return redirect(return_address(home), 303)
            problem, status = "That is not the password.", 401
        except CSRFError as error:
            problem, status = error.description, 400
        except TooManyRequests as error:
            problem, status, headers["Retry-After"] = str(error.description), 429, str(error.retry_after)
    nonce = secrets.token_urlsafe()
    page = render_template("sign_in.html", role=role, problem=problem, nonce=nonce, next=return_address(home))
    return Response(page, status, headers | {"Content-Security-Policy": POLICY.format(nonce)})

"""The two guards: one before the whole of a members' site, and one before the owner's pages."""

from collections.abc import Sequence

from flask import Blueprint, Flask, Response, current_app, g, request, url_for
from flask_wtf.csrf import generate_csrf
from werkzeug import Response as AnyResponse
from werkzeug.exceptions import Forbidden

from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import Settings
from threadseek.search.web.access.clients import from_proxy
from threadseek.search.web.access.forms import ask_to_sign_in, check_token, sign_in_page, this_address
from threadseek.search.web.access.passwords import holds, is_right, secret_key, set_up_sessions
from threadseek.search.web.site import current_site, searcher

MEMBERS_FORM, OWNER_FORM = "members_sign_in", "owner_sign_in"
UNGUARDED = (
    "This archive holds posts that only members may read, so it is served only behind a sign-in. Set "
    "THREADSEEK_SIGN_IN_MEMBERS_PASSWORD, or sign_in.members_header for a proxy that signs members in."
)


def check_sign_in_settings(settings: Settings, private: bool = False) -> None:
    given = settings.sign_in
    if private and not given.guards_members:
        raise ThreadseekError(UNGUARDED)
    if given.members_header and not settings.site.proxies:
        raise ThreadseekError("sign_in.members_header needs the proxy's address in the setting site.proxies.")
    if given.owner_password and given.owner_password == given.members_password:
        raise ThreadseekError("sign_in.owner_password must differ from the password that members share.")
    if given.owner_password or given.members_password:
        secret_key(settings)


def guard(app: Flask, settings: Settings) -> None:
    """Call this before anything else is registered, so that the members' guard runs first."""
    check_sign_in_settings(settings)
    given = settings.sign_in
    app.jinja_env.globals.update(is_owner=is_owner, csrf_token=generate_csrf, this_address=this_address)
    if given.owner_password or given.members_password:
        set_up_sessions(app, settings)
    if given.guards_members:
        app.before_request(_admit_members)
    else:
        app.after_request(_withhold_private)
    app.after_request(_add_headers)
    if given.members_password:
        app.add_url_rule("/sign-in", MEMBERS_FORM, _members_form, methods=("GET", "POST"))


def add_owner_pages(app: Flask, blueprints: Sequence[Blueprint]) -> None:
    app.add_url_rule("/owner/sign-in", OWNER_FORM, _owner_form, methods=("GET", "POST"))
    for blueprint in blueprints:
        app.register_blueprint(blueprint)


def owner_blueprint(name: str) -> Blueprint:
    """Its routes lie under /owner, need the owner's sign-in and, to change anything, a CSRF token."""
    blueprint = Blueprint(name, __name__, url_prefix="/owner")
    blueprint.before_request(_admit_owner)
    return blueprint


def is_owner() -> bool:
    return OWNER_FORM in current_app.view_functions and holds("owner")


def _members_form() -> AnyResponse:
    return sign_in_page("members", url_for("pages.home"))


def _owner_form() -> AnyResponse:
    return sign_in_page("owner", url_for("owner.overview"))


def _admit_members() -> AnyResponse | None:
    g.admitted = False  # also if the check raises
    g.admitted = _is_member()
    if g.admitted or request.endpoint == MEMBERS_FORM:
        return None
    if not current_site().settings.sign_in.members_password:
        raise Forbidden("This site is for members, who reach it through the forum's sign-in.")
    return ask_to_sign_in(MEMBERS_FORM, "This site is for members. Sign in, or send the members' password.")


def _is_member() -> bool:
    given = current_site().settings.sign_in
    if given.members_header and from_proxy() and request.headers.get(given.members_header, "").strip():
        return True
    if not given.members_password:
        return False
    return holds("members") or bool((sent := _sent_password()) and is_right("members", sent))


def _sent_password() -> str | None:
    scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":  # werkzeug would read a password that has = in it as parameters
        return rest.encode("latin-1", "replace").decode(errors="replace")
    return request.authorization.password if request.authorization else None


def _admit_owner() -> AnyResponse | None:
    if not is_owner():
        return ask_to_sign_in(OWNER_FORM, "This is for the forum's owner. Sign in at /owner.")
    if request.method not in ("GET", "HEAD"):
        check_token()
    return None


def _withhold_private(response: Response) -> Response:
    """An import can make a forum private under a running server. This checks the state that the view read."""
    snapshot = searcher().last_snapshot
    if snapshot and snapshot.index.manifest.private:
        return Response(UNGUARDED, 403, mimetype="text/plain")
    return response


def _add_headers(response: Response) -> Response:
    if current_site().settings.sign_in.guards_members or is_owner():
        response.cache_control.public, response.cache_control.private = False, True
    if response.status_code == 401:
        # Feed readers send a password only when asked this way, which makes a browser open its own dialog.
        scheme = "Basic" if request.endpoint == "feeds.atom" else "Bearer"
        response.headers["WWW-Authenticate"] = f'{scheme} realm="Threadseek"'
    return response

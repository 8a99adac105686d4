"""Sites with other settings, and visitors who fill in their forms."""

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from threadseek.forum.settings import SignInSettings
from threadseek.site import create_site

BROWSER = {"Accept": "text/html"}


def site_with(settings, site=None, **sign_in):
    changed = replace(settings, site=replace(settings.site, **site or {}), sign_in=SignInSettings(**sign_in))
    return create_site(changed)


def html(response):
    return LexborHTMLParser(response.text)


def submit(client, form, **typed):
    fields = {field.attributes["name"]: field.attributes.get("value") or "" for field in form.css("input")}
    return client.post(form.attributes["action"], data=fields | typed, headers=BROWSER)


def press(client, address, label, **typed):
    """Send the first form on that page whose button has the label."""
    forms = html(client.get(address)).css("form")
    return submit(client, next(form for form in forms if label in form.css_first("button").text()), **typed)


def sign_in(client, password, address="/owner/sign-in"):
    return press(client, address, "Sign in", password=password)

"""The whole site: the visitors' pages, and the owner's, which also write the archive."""

from flask import Flask

from threadseek.forum.settings import Settings
from threadseek.search.web.access.guards import add_owner_pages
from threadseek.search.web.app import create_app


def create_site(settings: Settings, demo: bool = False) -> Flask:
    app = create_app(settings, demo)
    if settings.sign_in.owner_password:
        from threadseek.owner.corrections import corrections
        from threadseek.owner.exports import exports
        from threadseek.owner.overview import owner

        add_owner_pages(app, [owner, corrections, exports])
    if demo:
        from threadseek.demo.forum_page import demo_forum

        app.register_blueprint(demo_forum)
    return app

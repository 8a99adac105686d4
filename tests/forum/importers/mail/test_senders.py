import pytest

from tests.forum.archives import files_holding
from tests.forum.importers.mail.test_importer import List, mail
from threadseek.forum.archive.removal import remove
from threadseek.forum.importers.mail.addresses import mask_addresses
from threadseek.forum.importers.mail.senders import find_sender, sender_id

VIA = "Ann Lee via Clay <clay@example.org>"
BO = "Bo Ray via Clay <clay@example.org>"


@pytest.fixture
def space(tmp_path):
    return List(tmp_path)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("bo@clay.photography, bo@clay.online or bo@глина.рф", "…@…, …@… or …@…"),
        ("bo@example.com/cy@example.org", "…@…/…@…"),
        ("bo@example.com(Bo) and cy@example.com:555", "…@…(Bo) and …@…:555"),
        ("Ask bo@example.com.Thanks, or cy@example.com--soon", "Ask …@….Thanks, or …@…--soon"),
        ("请写信给bo@example.cn谢谢", "请写信给…@…谢谢"),
        ("https://example.org/leave?who=bo%40example.com", "https://example.org/leave?who=…@…"),
        ("bo [at] example.com, bo＠example.jp", "…@…, …@…"),
        ("Bo <bo op example.nl> weet het", "Bo <…@…> weet het"),
        ("Write to irving at example.com, or bo at gmail.com", "Write to …@…, or …@…"),
        ("Try bo.ray at example.com first", "Try …@… first"),
    ],
)
def test_addresses_are_masked(text, masked):
    assert mask_addresses(text, "ann@example.com") == masked


@pytest.mark.parametrize("at", [None, "at", "en"])
def test_code_and_prose_stay(at):
    text = (
        "cells@meta.data, x@coords.nrs, logo@2x.png, react@18.2.0, a@b.to(c), root@example.com:/srv\n"
        "It is available at example.org, (hosted at example.com), see Docs at www.example.com\n"
        "Está en example.org y el manual en example.org/horno, o falla en setup.cfg\n"
        "<a href=x.html> and we fit it using data.table or Clay 2 using example.com"
    )
    assert mask_addresses(text, "ann@example.com", at) == text


@pytest.mark.parametrize("at", ["at", "en", "em", "a", "op", "på", "на", "＠"])
def test_pipermails_spelling_in_any_language(space, at):
    body = f"Pregunta si pedrogil {at} example.net sabe.\n\nannlee {at} example.com"
    sender = f"annlee {at} example.com (annlee {at} example.com)"
    space.receive(mail("a", body=body, sender=sender).encode().decode("latin-1"))
    assert (space.only_post.body, space.only_post.author_name) == ("Pregunta si …@… sabe.\n\n…@…", "ann…")
    assert files_holding(space.data, "annlee") == []
    assert remove(space.settings, authors=["annlee@example.com"]).removed == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"from": "\"'Ann Lee' via Clay\" <clay@example.org>", "x-original-from": "Ann Lee <ann@example.com>"},
        {"from": VIA, "x-original-sender": "Ann@example.com"},
        {"from": VIA, "x-mailfrom": "ann@example.com"},
        {"from": VIA, "reply-to": "Clay <clay@example.org>, Ann Lee <ann@example.com>"},
        {"from": VIA, "cc": '"Ray, Bo" <bo@example.com>, "Ann Lee" <ann@example.com>'},
        {"from": VIA, "reply-to": "ann@example.com"},
        {
            "from": '"Ann Lee" (via clay Mailing List) <clay@example.org>',
            "x-original-from": "ann@example.com",
        },
        {"from": '"Ann Lee (ann@example.com via clay Mailing List)" <clay@example.org>'},
        {"from": '"Ann Lee via groups.io" <ann=example.com@groups.io>'},
        {"from": "Ann Lee <ann=40example.com@dmarc.ietf.org>"},
        {"from": "Ann Lee <ann@example.com.INVALID>"},
        {"from": '"Ann Lee ann@example.com [clay]" <clay@yahoogroups.com>'},
        {"from": "Ann Lee <00a1-dmarc-request@example.org>", "reply-to": "Ann Lee <ann@example.com>"},
        {
            "from": "Ann Lee <c@example.org>",
            "list-post": "<mailto:c@example.org>",
            "cc": "Ann Lee <ann@example.com>",
        },
        {"from": "Ann Lee via Phone <ann@example.com>"},
    ],
)
def test_a_rewritten_sender_is_known_again(headers):
    sender = find_sender(lambda name: headers.get(name, ""))
    assert (sender.name, sender.id) == ("Ann Lee", sender_id("ann@example.com"))


def test_a_name_with_a_dot_is_no_address():
    assert (
        find_sender(lambda name: "Mary de St.Clair <m@example.com>" * (name == "from")).name
        == "Mary de St.Clair"
    )


@pytest.mark.parametrize("named", ["ann@example.com", "Ann Lee"])
@pytest.mark.parametrize("headers", ["", "X-Original-From: Ann Lee <ann@example.com>\n"])
def test_a_rewritten_sender_is_removed_and_stays_out(space, named, headers):
    space.receive(mail("a", "A"), mail("b", "B", sender=VIA, headers=headers), mail("bo", "C", sender=BO))
    remove(space.settings, authors=[named])
    space.receive(mail("later", "D", sender=VIA), mail("bo2", "E", sender=BO))
    assert space.threads == [["bo"], ["bo2"]]


def test_a_sender_who_was_removed_under_an_earlier_id_stays_out(space):
    space.receive(mail("bo", sender=BO))
    remove(space.settings, authors=[sender_id("Ann Lee via Clay")], absent=True)
    space.receive(mail("a", "A", sender=VIA, headers="X-Original-From: ann@example.com\n"))
    assert space.threads == [["bo"]]

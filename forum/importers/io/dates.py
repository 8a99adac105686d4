"""Dates as people and spreadsheets write them, into ISO 8601."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII)
DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
NUMBER = re.compile(r"\d+([.,]\d+)?")
COMPACT_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?")
EAST_ASIAN_DATE = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")

MONTHS = (  # not the calendar module's, which follow the locale
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
SPREADSHEET_DAYS = range(20_000, 80_000)  # 1954 to 2119; as Unix seconds these would be the first day of 1970
ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
}


class AmbiguousDateError(ValueError):
    """Day and month could be either way round."""


def iso_date(moment: datetime) -> str:
    """In UTC, which is also what a moment without a zone is taken for."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat() + "Z"


def from_unix_time(seconds: float) -> str:
    return iso_date(datetime.fromtimestamp(seconds, UTC))


def parse_date(text: str, order: str = "auto") -> str:
    """Standard ISO dates stay as written. `order` is "dmy", "mdy" or "auto". Raises ValueError."""
    try:
        if ISO_DATE.fullmatch(text):
            datetime.fromisoformat(text)
            return text
        if NUMBER.fullmatch(text) and not COMPACT_DATE.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        return _from_words(text, order)
    except AmbiguousDateError:
        raise
    except (ValueError, ArithmeticError, OSError):
        raise ValueError(f"{text[:60]!r} is not a date; write it as 2024-03-31T14:05:00Z") from None


def order_shown_by(dates: Iterable[str]) -> str:
    """The order that some of these dates prove and none contradicts, else "auto"."""
    orders = {_only_order(match) for date in dates if (match := DAY_AND_MONTH.search(date))} - {"auto"}
    return orders.pop() if len(orders) == 1 else "auto"


def _only_order(match: re.Match[str]) -> str:
    return "dmy" if int(match[1]) > 12 else "mdy" if int(match[3]) > 12 else "auto"


def _from_number(number: float) -> str:
    if int(number) in SPREADSHEET_DAYS:
        return iso_date(SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400)))
    if 0 < number < SPREADSHEET_DAYS.stop:
        raise ValueError
    while number >= 1e11:  # milli-, micro- or nanoseconds
        number /= 1000
    return from_unix_time(number)


def _from_words(text: str, order: str) -> str:
    from dateutil import parser

    if len(text) > 100:
        raise ValueError
    spelled = EAST_ASIAN_DATE.sub(r"\1-\2-\3 ", " ".join(text.split()))
    spelled = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|(?<=\d) \([\w ]+\)$", " ", spelled)  # dateutil inverts "GMT+2"
    if match := DAY_AND_MONTH.search(spelled):
        if order == "auto" and (order := _only_order(match)) == "auto" and int(match[1]) != int(match[3]):
            raise AmbiguousDateError(
                f"{text!r} could be day/month or month/day; say which with --date-order dmy or mdy "
                "(the setting import.date_order)"
            )
        day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
        year = int(match[4]) if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
        spelled = spelled.replace(match[0], f"{datetime(year, int(month), int(day)):%Y-%m-%d}")
    # dateutil fills what is missing from a default, so two defaults expose an incomplete date.
    first, second = (
        parser.parse(spelled, default=default, tzinfos=_zone_seconds)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError
    return iso_date(first)


def _zone_seconds(name: str | None, offset: int | None) -> int:
    if offset is None and name and name not in ZONE_HOURS:
        raise ValueError
    return ZONE_HOURS.get(name or "", 0) * 3600 if offset is None else offset

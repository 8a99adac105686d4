"""The owner's colour and style sheet."""

import colorsys
from pathlib import Path

from threadseek.forum.settings import SiteSettings

Rgb = tuple[float, float, float]

READABLE = 4.5  # WCAG 2's least contrast for text
# Of the backgrounds that links stand on, those that come nearest to a link's own lightness.
LIGHT_GROUND, DARK_GROUND = (0.89, 0.89, 0.89), (0.22, 0.22, 0.22)
STEPS = 100


def accents(colour: str) -> tuple[str, str]:
    """The colour as near as it can be read: on a light page, and on a dark one."""
    digits = colour.removeprefix("#")
    red, green, blue = bytes.fromhex(digits if len(digits) == 6 else "".join(2 * digit for digit in digits))
    rgb = red / 255, green / 255, blue / 255
    return _readable(rgb, LIGHT_GROUND, towards=0), _readable(rgb, DARK_GROUND, towards=1)


def owners_styles(site: SiteSettings) -> bytes:
    styles = ""
    if site.colour:
        light, dark = accents(site.colour)
        styles = (
            f":root {{ --accent: {light}; }}\n"
            ":root { --accent-wash: color-mix(in srgb, var(--accent) 9%, var(--card)); }\n"
            f"@media (prefers-color-scheme: dark) {{ :root {{ --accent: {dark}; }} }}\n"
        )
    sheet = Path(site.style_sheet).expanduser().read_bytes() if site.style_sheet else b""
    return styles.encode() + sheet.removeprefix(b"\xef\xbb\xbf")


def _readable(rgb: Rgb, ground: Rgb, towards: int) -> str:
    hue, lightness, saturation = colorsys.rgb_to_hls(*rgb)
    for step in range(STEPS + 1):
        rgb = colorsys.hls_to_rgb(hue, lightness + (towards - lightness) * step / STEPS, saturation)
        darker, lighter = sorted(map(_luminance, (rgb, ground)))
        if (lighter + 0.05) / (darker + 0.05) >= READABLE:
            break
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def _luminance(rgb: Rgb) -> float:
    """As WCAG 2 defines it."""
    linear = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in rgb)
    return float(sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True)))

"""WCAG 2's contrast ratio, for each text that a page shows."""

import re

AA = 4.5
_COLOURS = """
() => [...document.querySelectorAll("body *")].filter((each) => each.checkVisibility()).flatMap((each) => {
    const around = [];
    for (let outer = each; outer; outer = outer.parentElement) around.push(getComputedStyle(outer));
    const behind = around.map((style) => style.backgroundColor).find((colour) => colour !== "rgba(0, 0, 0, 0)");
    const isFaded = around.some((style) => style.opacity !== "1");
    const hasText = [...each.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    const parts = [
        ...(hasText || each.placeholder ? [""] : []),
        ...(each.placeholder ? ["::placeholder"] : []),
        ...(getComputedStyle(each, "::after").content !== "none" ? ["::after"] : []),
    ];
    const name = `${each.localName}.${each.className}`;
    return parts.map((part) => [name + part, getComputedStyle(each, part).color, behind, isFaded]);
})"""


def luminance(colour):
    match = re.fullmatch(r"rgb\((\d+), (\d+), (\d+)\)", colour)
    assert match, f"{colour} is not opaque, so it would have to be blended"
    shares = (int(each) / 255 for each in match.groups())
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def ratio(first, second):
    darker, lighter = sorted(map(luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


def contrasts(page):
    """A set of (kind of element, ratio)."""
    texts = page.evaluate(_COLOURS)
    assert not [name for name, _, _, is_faded in texts if is_faded], "these would have to be blended"
    return {(name, ratio(colour, behind)) for name, colour, behind, _ in texts}

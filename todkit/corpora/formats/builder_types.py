"""The built-in entity types of bot builders, as todkit's."""

from ...dialogue import plain_name

_NAMES = {
    "date": "date",
    "time": "time",
    "datetime": "datetime datetimev2",
    "number": "number numberinteger cardinal ordinal fourdigitnumber quantitynumber quantityordinal",
    "money": "money amountofmoney currency unitcurrency quantitycurrency",
    "duration": "duration",
    "email": "email emailaddress",
    "phone": "phonenumber",
    "url": "url",
}
# They fill the slots of samples that are templates.
SAMPLE_VALUES = {
    "date": ("tomorrow", "next Friday", "March 3rd", "Monday", "12 June"),
    "time": ("7 pm", "10:30", "half past six", "noon"),
    "datetime": ("tomorrow at 7 pm", "next Friday", "10:30"),
    "number": ("two", "4", "15", "seven"),
    "money": ("$20", "50 euros", "£7.50"),
    "duration": ("two hours", "30 minutes", "3 days"),
    "email": ("ada@example.com", "post@example.org"),
    "phone": ("202 555 0143", "+44 20 7946 0958"),
    "url": ("example.com", "https://example.org/a"),
}


def builder_type(name: str) -> str | None:
    """Return the type for a name such as `@sys.date`, `AMAZON.DATE`, `sys-currency` or `amount-of-money`."""
    plain = plain_name(name).removeprefix("sys").removeprefix("amazon")
    return next((own for own, names in _NAMES.items() if plain in names.split()), None)

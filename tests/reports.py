"""Read a report's files back."""

import csv
from html.parser import HTMLParser

MARKUP = '</title></svg><script src="x.js">taxi</script><img src=x>'


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    """A page that must run nothing and fetch nothing."""

    def __init__(self, folder):
        super().__init__()
        self.text, self.tags = "", []
        self.feed((folder / "report.html").read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "img", "link") and dict(attributes).get("href", "#").startswith(("#", "../"))
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += f" {data}"

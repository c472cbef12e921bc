"""Reads an HTML report without a browser."""

import json
from html.parser import HTMLParser


class Page(HTMLParser):
    """`text` leaves out the style and the scripts; `rows` are those of the function table.

    Each of `graphs` has its blocks, its edges and its callees. The names in its boxes are in `text`.
    """

    def __init__(self, markup):
        super().__init__()
        self.elements, self.text, self.rows, self.graphs = [], "", [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.text += data
        elif self.elements[-1][1].get("id") == "data":
            table = json.loads(data)
            self.rows = [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
        elif self.elements[-1][1].get("class") == "blocks":
            blocks, _, callees = graph = json.loads(data)
            self.graphs.append(graph)
            self.text += " ".join(names[0] for names in blocks + callees)

    @property
    def structure(self):
        """Without `code`, which the backticks of a remedy turn into."""
        return [(tag, list(attributes)) for tag, attributes in self.elements if tag != "code"]

    def of_class(self, name):
        return [attributes for _, attributes in self.elements if name in attributes.get("class", "").split()]

"""Works on a review sheet as a coder does, with a library other than the one that wrote it."""

import openpyxl

ROWS, TEXT, CONTEXT, EVIDENCE, SUGGESTION, ENTRY, MORE, ASSERTION, REACH = range(9)
CODER, NOTE, RECORD = range(9, 12)


class Sheet:
    def __init__(self, path):
        self.path = path
        self.book = openpyxl.load_workbook(path)
        self.review, self.audit, self.help, self.search, self.codes = self.book.worksheets

    def texts(self, page):
        return [row[TEXT].value for row in page.iter_rows(min_row=2)]

    def row(self, text):
        """The row with a text, or with a text and some words about its patient."""
        text, about = text if isinstance(text, tuple) else (text, "")
        rows = [*self.review.iter_rows(min_row=2), *self.audit.iter_rows(min_row=2)]
        [row] = [r for r in rows if r[TEXT].value == text and about in (r[CONTEXT].value or "")]
        return row

    def add(self, text, entry):
        self.review.append({TEXT + 1: text, ENTRY + 1: entry})
        return self

    def options(self, text):
        return [cell.value for cell in self.row(text)[RECORD + 1 :] if cell.value]

    def enter(self, entries, column=ENTRY):
        for text, entry in entries.items():
            self.row(text)[column].value = entry
        return self

    def save(self, path=None):
        self.book.save(path or self.path)
        return path or self.path

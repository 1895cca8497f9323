"""Works on a review sheet as a coder does, with a library other than the one that wrote it."""

import openpyxl

ROWS, TEXT, EVIDENCE, SUGGESTION, ENTRY, ASSERTION, CODER, NOTE, RECORD = range(9)


class Sheet:
    def __init__(self, path):
        self.path = path
        self.book = openpyxl.load_workbook(path)
        self.review, self.audit, self.help = self.book.worksheets

    def texts(self, page):
        return [row[TEXT].value for row in page.iter_rows(min_row=2)]

    def row(self, text):
        rows = [*self.review.iter_rows(min_row=2), *self.audit.iter_rows(min_row=2)]
        [row] = [row for row in rows if row[TEXT].value == text]
        return row

    def options(self, text):
        return [cell.value for cell in self.row(text)[RECORD + 1 :] if cell.value]

    def enter(self, entries, column=ENTRY):
        for text, entry in entries.items():
            self.row(text)[column].value = entry
        return self

    def save(self):
        self.book.save(self.path)
        return self.path

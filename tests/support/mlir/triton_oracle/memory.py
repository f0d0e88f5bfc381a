"""Global memory, in pages that get their first contents when the original first touches them."""

from collections import defaultdict

import numpy as np

PAGE = 1 << 14


class Fault(Exception):
    """The kernel does something undefined."""


def _blank():
    return np.zeros(PAGE, np.uint8)


class Memory:
    """`fill(page, dtype)` gives a page's first bytes. With `original`, the rest of memory is unmapped."""

    def __init__(self, fill, original=None):
        self.fill, self.original = fill, original
        self.pages = {}
        self.touched, self.written = defaultdict(_blank), defaultdict(_blank)

    def _places(self, addresses, dtype, writing):
        """For each page: its elements, which of the addresses lie in it, and where."""
        if (addresses % dtype.itemsize).any():
            raise Fault("makes a misaligned access")
        numbers, word = addresses // PAGE, np.dtype(f"u{dtype.itemsize}")
        whole = np.iinfo(word).max
        for number in np.unique(numbers).tolist():
            lanes = numbers == number
            places = addresses[lanes] % PAGE // dtype.itemsize
            if self.original:
                allowed = self.original.written if writing else self.original.touched
                if number not in allowed or (allowed[number].view(word)[places] != whole).any():
                    raise Fault(f"{'writes' if writing else 'reads'} memory that the original does not")
            else:
                self.touched[number].view(word)[places] = whole
                if writing:
                    self.written[number].view(word)[places] = whole
            if number not in self.pages:
                self.pages[number] = self.fill(number, dtype).copy()
            yield self.pages[number].view(dtype), lanes, places

    def load(self, addresses, dtype):
        values = np.empty(addresses.shape, dtype)
        for page, lanes, places in self._places(addresses, dtype, writing=False):
            values[lanes] = page[places]
        return values

    def store(self, addresses, values):
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), values.dtype.type("nan"), values)
        for page, lanes, places in self._places(addresses, values.dtype, writing=True):
            page[places] = values[lanes]

    def page(self, number):
        return self.pages[number] if number in self.pages else self.fill(number, None)

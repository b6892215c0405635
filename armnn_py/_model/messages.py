"""Arguments as they appear in error messages, which must not grow with them."""

import reprlib

_LONGEST = 100


class _ShortRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 2
        self.maxtuple = 8
        self.maxother = _LONGEST

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        return repr(x) if x.bit_length() <= 128 else f"an integer of {x.bit_length()} bits"


def shortened(value: object) -> str:
    """`str(value)`, without the middle if it is long."""
    text = str(value)
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]}...{text[-half:]}"


def shown(value: object) -> str:
    """`repr(value)`, abridged."""
    return shortened(_ShortRepr().repr(value))

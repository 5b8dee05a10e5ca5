"""The error that users see."""


class DvgError(Exception):
    """A failure that the user can mend. Its message is one line: the cause, then the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(line.strip() for line in message.splitlines()))

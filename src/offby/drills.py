"""Fresh numeric problems with worked solutions."""


def practice(topic: str) -> None:
    raise NotImplementedError

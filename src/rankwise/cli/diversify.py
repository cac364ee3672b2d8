def diversify() -> None:
    raise NotImplementedError

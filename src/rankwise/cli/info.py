def info() -> None:
    raise NotImplementedError

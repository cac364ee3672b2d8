def similar() -> None:
    raise NotImplementedError

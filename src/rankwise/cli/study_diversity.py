def study_diversity() -> None:
    raise NotImplementedError

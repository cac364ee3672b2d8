"""Steps for the parts that rankers store."""

from rankwise.model.state import Step

FROM_1: dict[str, Step] = {}

FROM_2: dict[str, Step] = {}

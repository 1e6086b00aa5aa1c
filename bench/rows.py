"""A figure beside its target, as the benchmarks print them."""

from dataclasses import dataclass


@dataclass
class Row:
    what: str
    measured: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return not too_low and (self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        target = ""
        if self.at_least is not None or self.at_most is not None:
            bound = f">= {self.at_least:g}" if self.at_least else f"<= {self.at_most:g}"
            target = f"{bound:8} {'met' if self.met else 'MISSED'}"
        return f"{self.what:44} {self.measured:24} {self.value:8.3f}  {target}"


def against(what: str, ours: float, theirs: float, unit: str, target: float | None) -> Row:
    return Row(what, f"{ours:.4g} / {theirs:.4g} {unit}", ours / theirs, at_least=target)

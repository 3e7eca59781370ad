"""What a row found, and how it is printed."""

from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Target:
    name: str
    figure: str
    bound: str
    met: bool


def at_most(name: str, figure: float, bound: float, unit: str = "×") -> Target:
    digits = 2 if bound and bound < 10 else 0
    return Target(name, f"{figure:.{digits}f}{unit}", f"at most {bound:g}{unit}", figure <= bound)


def at_least(name: str, figure: float, bound: float) -> Target:
    return Target(name, f"{figure:.2f}×", f"at least {bound:g}×", figure >= bound)


@dataclass(frozen=True)
class Figures:
    title: str
    samples: dict[str, list[float]]
    """In seconds."""
    targets: list[Target]

    def __str__(self) -> str:
        lines = [self.title]
        for name, times in self.samples.items():
            spread = (
                f"{len(times)} times, {min(times) * 1000:,.0f} to {max(times) * 1000:,.0f}" if times[1:] else "once"
            )
            lines.append(f"  {name:58}{median(times) * 1000:9,.0f} ms  ({spread})")
        for target in self.targets:
            lines.append(f"  {target.name:58}{target.figure:>12}  {'met' if target.met else 'MISSED'}: {target.bound}")
        return "\n".join(lines)

"""One self-contained web page for checking a run by eye, with the unusual images first."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np

from pulseseg import __version__
from pulseseg.cli.batch.spool import Spool
from pulseseg.io._atomic import atomic

Facts = Mapping[str, float | str]

# In robust standard deviations: Iglewicz and Hoaglin's limit for an outlier.
_UNUSUAL = 3.5
# Among near-identical images, a difference must still be about a half to count.
_LEAST_SPREAD = 0.12
_RARE_SHARE = 0.25

_START = """<!doctype html>
<html lang="en">
<meta name="generator" content="pulseseg">
"""
_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 1.5rem; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.5rem }
h2 { font-size: 1.15rem }
h3 { margin: .5rem 0 .2rem; font-size: 1rem }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)) }
article { padding: .6rem; border: 1px solid #8886; border-radius: 6px }
article.unusual { border-color: #d97706; box-shadow: 0 0 0 1px #d97706 }
main label { display: block; position: relative; aspect-ratio: 1; background: #8882;
  cursor: zoom-in }
main label:has(:checked) { position: fixed; inset: 0; z-index: 1; aspect-ratio: auto;
  background: #111; cursor: zoom-out }
main label:has(:focus-visible) { outline: auto }
main input { position: absolute; opacity: 0 }
img { position: absolute; width: 100%; height: 100%; object-fit: contain }
body:has(#plain:checked) img + img { display: none }
body > label { position: fixed; top: 1rem; right: 1rem; z-index: 2; padding: .3rem .6rem;
  background: Canvas; border: 1px solid #8886; border-radius: 6px }
dl { display: grid; grid-template-columns: 1fr auto; gap: 0 1rem; margin: 0 }
dt, .aside { opacity: .7 }
dd { margin: 0; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.why { margin: 0 0 .3rem; color: light-dark(#b45309, #fbbf24) }
.failed h2 { color: light-dark(#b91c1c, #f87171) }
</style>
"""


@dataclass(frozen=True)
class Card:
    """What the page says about one picture."""

    title: str
    shape: tuple[int, ...]
    facts: Facts  # the count comes first
    is_kept: bool = False


def _shown(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def oddities(all_facts: Sequence[Facts]) -> list[list[tuple[float, str]]]:
    """For each picture, how far each fact is from the rest, and that in words."""
    found: list[list[tuple[float, str]]] = [[] for _ in all_facts]
    for name in dict.fromkeys(name for facts in all_facts for name in facts):
        values = {place: facts[name] for place, facts in enumerate(all_facts) if name in facts}
        if any(isinstance(value, str) for value in values.values()):
            uses = Counter(values.values())
            for place, value in values.items():
                if uses[value] <= _RARE_SHARE * len(values):
                    usual = uses.most_common(1)[0][0]
                    found[place].append((_UNUSUAL, f"{name} is {value}, usually {usual}"))
            continue
        numbers = np.array(list(values.values()), float)
        # Counts and sizes vary by factors; the offset keeps 0 finite.
        logs = np.log(np.abs(numbers) + (np.median(np.abs(numbers)) or 1) / 20)
        offsets = np.abs(logs - np.median(logs))
        distances = offsets / max(1.4826 * np.median(offsets), _LEAST_SPREAD)
        usual = _shown(float(np.median(numbers)))
        for place, number, distance in zip(values, numbers, distances, strict=True):
            found[place].append((distance, f"{name} is {_shown(number)}, usually {usual}"))
    for facts, own in zip(all_facts, found, strict=True):
        if next(iter(facts.values())) == 0:
            own[:] = [(np.inf, "nothing was found")]
    return [sorted(own, reverse=True) for own in found]


def _article(
    card: Card, folder: str, reasons: Sequence[str], thumbnails: tuple[bytes, bytes]
) -> str:
    marked, plain = (f"data:image/jpeg;base64,{b64encode(each).decode()}" for each in thumbnails)
    facts: Facts = {"shape": " × ".join(map(str, card.shape)), **card.facts}
    return "".join(
        [
            '<article class="unusual">' if reasons else "<article>",
            f'<label><input type="checkbox"><img alt="" src="{plain}">',
            f'<img alt="The result on its image" src="{marked}"></label>',
            f"<h3>{escape(card.title.removeprefix(folder))}</h3>",
            f'<p class="why">Unusual: {escape("; ".join(reasons))}</p>' * bool(reasons),
            "<dl>",
            *(f"<dt>{escape(name)}<dd>{escape(_shown(value))}" for name, value in facts.items()),
            "</dl>",
            '<p class="aside">From an earlier run, whose estimates are not kept.</p>'
            * card.is_kept,
            "</article>\n",
        ]
    )


class Report:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.spool = Spool(path)
        self._cards: list[Card] = []

    @staticmethod
    def wrote(path: Path) -> bool:
        """Whether a file looks like one of these reports."""
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(len(_START)) == _START

    def add(self, card: Card, thumbnails: tuple[bytes, bytes]) -> None:
        self.spool.append(thumbnails)
        self._cards.append(card)

    def write(
        self, title: str, summary: str, settings: str, failures: Sequence[str], *, overwrite: bool
    ) -> None:
        odd = oddities([card.facts for card in self._cards])
        reasons = [[words for distance, words in own if distance >= _UNUSUAL] for own in odd]
        order = sorted(range(len(odd)), key=lambda place: -odd[place][0][0] * bool(reasons[place]))
        shared = os.path.commonprefix([card.title for card in self._cards])  # noqa: RUF071
        folder = shared[: shared.rfind(os.sep) + 1]
        title += f" in {folder}" * bool(folder)
        with (
            atomic(self.path, overwrite=overwrite) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
        ):
            file.write(
                f"{_START}{_HEAD}<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>\n"
                f"<p>{escape(summary)} {sum(map(bool, reasons)):,} unusual, shown first. "
                "Click a picture to enlarge it.</p>\n"
                f'<p class="aside">pulseseg {__version__}, {escape(settings)}</p>\n'
                '<label><input type="checkbox" id="plain"> Hide overlays</label>\n'
            )
            if failures:
                items = "".join(f"<li>{escape(failure)}" for failure in failures)
                file.write(f'<section class="failed"><h2>Failed</h2><ul>{items}</ul></section>\n')
            file.write("<main>\n")
            for place in order:
                file.write(
                    _article(self._cards[place], folder, reasons[place][:3], self.spool[place])
                )
            file.write("</main>\n</html>\n")

"""One self-contained web page for checking a run by eye, with what needs a look first."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

import numpy as np

from pulseseg import __version__
from pulseseg.cli.batch.records import Thumbnail
from pulseseg.cli.batch.spool import Spool
from pulseseg.cli.console import shown
from pulseseg.io._atomic import atomic

Facts = Mapping[str, float | str]

# In robust standard deviations: Iglewicz and Hoaglin's limit for an outlier.
_UNUSUAL = 3.5
# Among near-identical images, a difference must still be about a half to count.
_LEAST_SPREAD = 0.12
_RARE_SHARE = 0.25

_START = """<!doctype html>
<html lang="en">
<meta name="generator" content="pulseseg" data-run="{run}">
"""
_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
"""


@dataclass(frozen=True)
class Card:
    """What the page says about one picture."""

    title: str
    shape: tuple[int, ...]
    facts: Facts
    doubts: tuple[str, ...]
    is_empty: bool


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
        usual = shown(float(np.median(numbers)))
        for place, number, distance in zip(values, numbers, distances, strict=True):
            found[place].append((distance, f"{name} is {shown(number)}, usually {usual}"))
    return [sorted(own, reverse=True) for own in found]


def _reasons(card: Card, unusual: Sequence[str]) -> list[str]:
    """Why a card is shown first."""
    if card.is_empty:
        return [f"Empty: {' '.join(card.doubts) or 'nothing was found.'}"]
    doubtful = [f"Doubtful: {' '.join(card.doubts)}"] * bool(card.doubts)
    return doubtful + [f"Unusual: {'; '.join(unusual[:3])}."] * bool(unusual)


def _article(card: Card, folder: str, reasons: Sequence[str], thumbnail: Thumbnail) -> str:
    plain, lines = (b64encode(each).decode() for each in (thumbnail.image, thumbnail.outlines))
    facts: Facts = {"shape": " × ".join(map(str, card.shape)), **card.facts}
    return "".join(
        [
            '<article class="flagged">' if reasons else "<article>",
            f'<label><input type="checkbox"><img alt="" src="data:image/jpeg;base64,{plain}">',
            f'<img alt="Outlines of the result" style="color: {thumbnail.colour}" ',
            f'src="data:image/png;base64,{lines}"></label>',
            f"<h3>{escape(card.title.removeprefix(folder))}</h3>",
            *(f'<p class="why">{escape(reason)}</p>' for reason in reasons),
            "<dl>",
            *(f"<dt>{escape(name)}<dd>{escape(shown(value))}" for name, value in facts.items()),
            "</dl></article>\n",
        ]
    )


class Report:
    def __init__(self, path: Path, run: str) -> None:
        """`run` is a checksum of the command line, by which a resumed run knows its own page."""
        self.path = path
        self.spool = Spool(path)
        self._start = _START.format(run=run)
        self._cards: list[Card] = []

    def is_this_runs(self) -> bool:
        with self.path.open(encoding="utf-8", errors="replace") as file:
            return file.read(len(self._start)) == self._start

    def add(self, card: Card, thumbnail: Thumbnail) -> None:
        self.spool.append(thumbnail)
        self._cards.append(card)

    def write(
        self, title: str, summary: str, settings: str, failures: Sequence[str], *, overwrite: bool
    ) -> None:
        cards = self._cards
        # Empty pictures are no measure of what is usual.
        found = oddities([{} if card.is_empty else card.facts for card in cards])
        odd = [[each for each in own if each[0] >= _UNUSUAL] for own in found]
        ranks = [
            (card.is_empty, bool(card.doubts), own[0][0] if own else 0)
            for card, own in zip(cards, odd, strict=True)
        ]
        order = sorted(range(len(cards)), key=ranks.__getitem__, reverse=True)
        paths = zip(*(card.title.split(os.sep)[:-1] for card in cards), strict=False)  # noqa: PTH206
        shared = takewhile(lambda names: len(set(names)) == 1, paths)
        folder = "".join(names[0] + os.sep for names in shared)
        title += f" in {folder}" * bool(folder)
        style = files(__package__).joinpath("report.css").read_text("utf-8")
        with (
            atomic(self.path, overwrite=overwrite) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
        ):
            file.write(
                f"{self._start}{_HEAD}<style>\n{style}</style>\n"
                f"<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>\n"
                f"<p>{escape(summary)} Empty, doubtful and unusual pictures come first. "
                "Click one to enlarge it.</p>\n"
                f'<p class="aside">pulseseg {__version__}, {escape(settings)}</p>\n'
                '<label><input type="checkbox" id="plain"> Hide outlines</label>\n'
            )
            if failures:
                items = "".join(f"<li>{escape(failure)}" for failure in failures)
                file.write(f'<section class="failed"><h2>Failed</h2><ul>{items}</ul></section>\n')
            file.write("<main>\n")
            for place in order:
                reasons = _reasons(cards[place], [words for _, words in odd[place]])
                file.write(_article(cards[place], folder, reasons, self.spool[place]))
            file.write("</main>\n</html>\n")

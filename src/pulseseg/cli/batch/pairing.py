"""What files' names say: a table's columns, which files are channels, and which belong together."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from pulseseg.cli.batch.naming import OVERLAY_ENDING, stem_of
from pulseseg.cli.batch.records import Input
from pulseseg.cli.console import listed, say
from pulseseg.io._atomic import folded
from pulseseg.io._discover import Source, absolute, find_sources, is_plain_folder

_CHANNEL = "channel"
_LONGEST_ERROR_LIST = 5


class NamePattern:
    """A regular expression that is searched for in a file's name, or with a slash, in its path."""

    def __init__(self, text: str) -> None:
        try:
            self._regex = re.compile(text)
        except re.PatternError as error:
            raise ValueError(f"--pattern is not a regular expression: {error}") from None
        if not self._regex.groupindex:
            raise ValueError(r"--pattern needs a named group, such as (?P<well>[A-P]\d+)")
        self.columns = [name for name in self._regex.groupindex if name != _CHANNEL]
        self.has_channel = _CHANNEL in self._regex.groupindex

    def search(self, path: Path) -> re.Match[str] | None:
        return self._regex.search(
            absolute(path).as_posix() if "/" in self._regex.pattern else path.name
        )

    def image_name(self, path: Path) -> str | None:
        """What all files of one image have in common: the other groups, and the unmatched text."""
        if not (match := self.search(path)):
            return None
        stem = match.string.removesuffix(path.name) + stem_of(path)
        values = [match[name] or "" for name in self.columns]
        return "\0".join([stem[: match.start()], *values, stem[match.end() :]])


def _in_natural_order(names: Collection[str]) -> list[str]:
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))


def _chosen(names: list[str], wanted: str | None) -> str:
    folded_names = [name.casefold() for name in names]
    if wanted is not None and wanted.casefold() in folded_names:
        return wanted if wanted in names else names[folded_names.index(wanted.casefold())]
    if wanted is None and len(names) == 1:
        return names[0]
    # Where the names are numbers themselves, a place among them would be misread.
    if wanted and wanted.isdecimal() and int(wanted) < len(names) and not names[0].isdecimal():
        return names[int(wanted)]
    raise ValueError(f"the files' channels are {', '.join(names)}: choose one with --channel")


def inputs_among(
    sources: Sequence[Source],
    pattern: NamePattern | None,
    channel: str | None,
    *,
    any_will_do: bool,
) -> list[Input]:
    """An input for each source, or for each group of channel files. It is named after `channel`."""
    if pattern is None:
        return [Input(source) for source in sources]
    if others := [source.name for source in sources if not pattern.search(source.name)]:
        raise ValueError(f"--pattern does not match {listed(others)}")

    def fields_of(source: Source) -> dict[str, str]:
        match = pattern.search(source.name)
        assert match
        return match.groupdict("")

    if not pattern.has_channel:
        return [Input(source, fields_of(source)) for source in sources]
    groups: dict[tuple, dict[str, Source]] = defaultdict(dict)
    for source in sources:
        image, name = pattern.image_name(source.name), fields_of(source)[_CHANNEL]
        folder = None if "/" in str(image) else absolute(source.name).parent
        if (first := groups[folder, image].setdefault(name, source)) is not source:
            raise ValueError(
                f"{first.name} and {source.name} are both channel {name} of one image; give "
                "--pattern a group that tells them apart"
            )
    names = _in_natural_order({name for group in groups.values() for name in group})
    chosen = names[0] if channel is None and any_will_do else _chosen(names, channel)
    inputs = []
    for group in groups.values():
        if missing := [name for name in names if name not in group]:
            present = listed([source.name for source in group.values()])
            raise ValueError(f"no file of channel {listed(missing)} goes with {present}")
        fields = {name: fields_of(group[chosen])[name] for name in pattern.columns}
        inputs.append(Input(group[chosen], fields, {name: group[name] for name in names}))
    return inputs


def _is_one_image(path: Path, sources: Sequence[Source]) -> bool:
    return not is_plain_folder(path) or (len(sources) == 1 and sources[0].name == path)


def paired(
    option: str, path: Path, inputs: Sequence[Input], pattern: NamePattern | None
) -> list[Path]:
    """For each input, its file in a folder. A single file serves for all.

    A file has its image's name, with any ending; or else the same `NamePattern.image_name`. One
    in a subfolder is for an image in a folder of that name.
    """
    sources = find_sources([path], recursive=True).sources
    if _is_one_image(path, sources):
        return [path] * len(inputs)
    images = {absolute(each.source.name) for each in inputs}
    images |= {absolute(file.name) for each in inputs for file in each.channel_files.values()}
    files = [
        source.name
        for source in sources
        if not source.name.name.endswith(OVERLAY_ENDING) and absolute(source.name) not in images
    ]
    # A pattern may spell out the images' ending.
    endings = {image.name.removeprefix(stem_of(image)) for image in images}
    index = defaultdict(list)
    for file in files:
        names = {stem_of(file)}
        if pattern:
            spellings = [file, *(file.with_name(stem_of(file) + ending) for ending in endings)]
            names |= {pattern.image_name(spelling) or "" for spelling in spellings}
        for name in filter(None, names):
            index[*map(folded, (*file.parent.relative_to(path).parts, name))].append(file)

    def candidates(image: Path) -> list[Path]:
        folders = absolute(image).parent.parts
        names = [absolute(image).name, stem_of(absolute(image))]
        names.append((pattern and pattern.image_name(image)) or "")
        keys = ((*folders[start:], name) for start in range(len(folders) + 1) for name in names)
        return next(filter(None, (index.get(tuple(map(folded, key))) for key in keys)), [])

    owners: dict[Path, Path] = {}
    unpaired = []
    for image in (each.source.name for each in inputs):
        if not (found := candidates(image)):
            unpaired.append(image)
        elif len(found) > 1:
            raise ValueError(f"{option} has several files for {image}: {listed(found)}")
        elif (other := owners.setdefault(found[0], image)) != image:
            raise ValueError(f"{option} {found[0]} would serve both {other} and {image}")
    if unpaired:
        raise ValueError(f"{option} {path} has no file for {listed(unpaired, _LONGEST_ERROR_LIST)}")
    if spare := [file for file in files if file not in owners]:
        say(f"Left out of {option}, as no input has their name: {listed(spare)}")
    return list(owners)

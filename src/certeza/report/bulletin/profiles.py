"""A short page for each region, under areas/."""

from pathlib import Path

from certeza.report.bulletin.figures import Breakdown, Figure, published
from certeza.report.bulletin.findings import Story
from certeza.report.bulletin.frame import STYLES, Frame
from certeza.report.bulletin.prose import Prose, Told, together
from certeza.report.pages import file_link, file_name, static_text
from certeza.suggestions import fold

FOLDER = "areas"


def profile_links(regions: Breakdown, words: Prose) -> dict[str, tuple[str, str]]:
    """Each region's name and address by its code, in the order of the names."""
    names = {code: words.domain(regions.domain, code) for code in regions.codes}
    order = sorted(names, key=lambda code: fold(names[code]))
    return {code: (names[code], f"{FOLDER}/{file_link(code)}") for code in order}


def write_profiles(story: Story, regions: Breakdown, frame: Frame, folder: Path) -> None:
    figures, words = story.figures, story.words
    (folder / FOLDER).mkdir()
    (folder / FOLDER / "style.css").write_text(static_text(*STYLES), encoding="utf-8")
    # For each region and each crossing with it, the headline figures of each group.
    groups: dict[str, dict[str, list[tuple[Figure, ...]]]] = {}
    for crossing in figures.groups:
        for row in crossing.by_domain(figures.headline):
            if (region := words.domains[crossing.domain][row[0].code]["region"]) is not None:
                groups.setdefault(region, {}).setdefault(crossing.domain, []).append(row)
    # What every profile's table shares: its headings and the nation's cells.
    parts, draw, nation = frame.parts, frame.draw, figures.nation
    outline = [
        (
            parts.topic_row(words.topic(topic), 3 if nation else 2),
            [
                (name, parts.indicator_heading(name), draw.cells(*nation[name]) if nation else "")
                for name in names
            ],
        )
        for topic, names in figures.topics.items()
    ]
    for at, code in enumerate(regions.codes):
        own = {name: regions[name][at] for name in figures.indicators}
        cards = [own[name] for name in figures.headline]
        page = frame.render(
            "profile.html",
            name=words.domain(regions.domain, code),
            key=(regions.domain, code),
            own=own,
            outline=outline,
            cells={name: draw.cells(figure) for name, figure in own.items()},
            cards=cards,
            paragraphs=[_sentences(figure, story) for figure in published(cards)],
            groups=groups.get(code, {}),
        )
        (folder / FOLDER / file_name(code)).write_text(page, encoding="utf-8")


def _sentences(figure: Figure, story: Story) -> Told:
    told, nation = story.level(figure), story.figures.national(figure.indicator)
    if not (nation and figure.verdict):
        return told
    text = story.words.say(f"profile_{figure.verdict}", nation=story.words.quoted(nation))
    return together(told, Told(text, (nation,) * bool(nation.notes)))

"""What `certeza validate` says of a survey that it could read."""

from collections.abc import Iterator

from certeza.config import Config
from certeza.report.language import Language
from certeza.survey.survey import Survey


def describe_survey(survey: Survey, config: Config) -> Iterator[str]:
    say = Language(config.report)
    yield f"{config.survey.path} is valid."
    yield f"Rows: {say.number(survey.rows.height)}"
    yield f"Strata: {say.number(survey.rows['stratum'].n_unique())}"
    yield f"PSUs: {say.number(survey.rows['psu'].n_unique())}"
    for partition in survey.partitions[1:]:
        yield f"Domains of {partition.name}: {say.number(len(partition.codes))}"
    yield "Findings:" if survey.findings else "Findings: none"
    for finding in survey.findings:
        wording, count = say(f"finding.{finding.reason}"), say.number(finding.count)
        place = ", ".join(filter(None, [finding.topic, finding.column, finding.code]))
        yield f"- {wording} ({place}): {count}"

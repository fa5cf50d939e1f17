"""`certeza validate`: reading a job's input files, and saying what they hold."""

from collections.abc import Iterator

from certeza.config import Config
from certeza.config.report import Report
from certeza.report.attachments import read_attachments
from certeza.report.language import Language
from certeza.results.manifest import readable_inputs
from certeza.small_area.areas import read_areas
from certeza.survey.loading import load_survey


def validate(config: Config) -> Iterator[str]:
    readable_inputs(config)
    survey = load_survey(config)
    read_areas(survey, config)
    read_attachments(config, survey)
    say = Language(Report())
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

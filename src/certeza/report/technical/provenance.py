"""Where the figures come from: what validation found, and how to run the job again."""

import shlex
from typing import Any

from certeza.report.technical.page import Page, Section


class Data(Section):
    name, title = "data", "provenance.data"

    def content(self, page: Page) -> dict[str, Any] | None:
        if not page.is_first:
            return None
        say = self.say
        findings = [
            say(f"finding.{row['reason']}", **row | {"count": say.number(row["count"])})
            for row in self.run.tables["findings"].iter_rows(named=True)
        ]
        return {"sample": self.run.manifest["sample"], "findings": findings}


class Reproduction(Section):
    name, title = "reproduction", "provenance.reproduce"

    def content(self, page: Page) -> dict[str, Any] | None:
        manifest = self.run.manifest
        # The data is named since the run may have been given another file than its configuration's.
        words = ["certeza", "run", manifest["config_path"]]
        words += ["--data", manifest["config"]["survey"]["path"]]
        codes = (manifest["regions"] or []) if page.is_first else [page.key[1]]
        words += [f"--region={code}" for code in codes]
        return {"command": shlex.join(words), "manifest": manifest}

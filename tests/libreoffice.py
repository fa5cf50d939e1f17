"""LibreOffice, as a second reader and writer of workbooks."""

import subprocess


def convert(file, kind, folder):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, file]
    subprocess.run(command, check=True, capture_output=True)

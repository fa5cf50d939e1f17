"""Install a Python from conda-forge: `python.py VERSION FOLDER`."""

import asyncio
import sys

import rattler


async def install(version, folder):
    packages = await rattler.solve(
        ["conda-forge"], [f"python {version}.*"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, folder, show_progress=False)


asyncio.run(install(*sys.argv[1:]))

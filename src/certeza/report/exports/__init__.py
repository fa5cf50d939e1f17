"""The data products of public/: a workbook, a tidy CSV and SDMX."""

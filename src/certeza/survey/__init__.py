"""From a survey file to checked datasets."""

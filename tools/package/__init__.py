"""Make the files of a release."""

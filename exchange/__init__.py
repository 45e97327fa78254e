"""Readers and writers of the files that people bring and take. They know no database."""

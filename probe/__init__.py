"""URL in, findings out. The only code that fetches; it knows no database, Flask or Huey."""

"""Pure functions of a Document: its preview, audit, links and share check."""

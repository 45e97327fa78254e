"""One module for each `linkloupe` command; each has a click command named `command`."""

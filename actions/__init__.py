"""What a user can do, written once for pages, API and command. Each takes the acting user."""

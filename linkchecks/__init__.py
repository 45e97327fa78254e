"""Checking many links: the scheduler, the crawl, and checks that are stored."""

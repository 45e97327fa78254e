"""Checking many links: the scheduler, the crawl, reports, and checks that are stored."""

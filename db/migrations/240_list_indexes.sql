-- Each lets a filter or a count do without the table's wide rows.
CREATE INDEX entries_by_domain ON entries (user_id, domain, submitted_at) WHERE deleted_at IS NULL;
CREATE INDEX short_urls_in_campaigns ON short_urls (user_id, url) WHERE instr(url, 'utm_campaign=');
DROP INDEX short_urls_by_domain;
CREATE INDEX short_urls_by_domain ON short_urls (domain, user_id, created_at) WHERE domain != '';

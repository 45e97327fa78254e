-- A snapshot with a base holds only what differs from that: some rows of `snapshot_links`, and
-- edits (entries/queries/edits.py) in `found` and `snapshot_content`. A base has no base itself.
ALTER TABLE snapshots ADD COLUMN base_id INTEGER REFERENCES snapshots;
CREATE INDEX snapshots_by_base ON snapshots (base_id) WHERE base_id IS NOT NULL;

-- Each snapshot's whole list of links.
CREATE VIEW page_links AS
SELECT s.id AS snapshot_id, whole.position,
    ifnull(own.url, whole.url) AS url, ifnull(own.text, whole.text) AS text,
    ifnull(own.kind, whole.kind) AS kind, ifnull(own.internal, whole.internal) AS internal,
    ifnull(own.places, whole.places) AS places
FROM snapshots s
CROSS JOIN snapshot_links whole ON whole.snapshot_id = ifnull(s.base_id, s.id)
LEFT JOIN snapshot_links own
    ON own.snapshot_id = iif(s.base_id IS NULL, NULL, s.id) AND own.position = whole.position;

DROP TRIGGER link_verdicts_follow_snapshot;
CREATE TRIGGER link_verdicts_follow_snapshot AFTER UPDATE OF snapshot_id ON entries
WHEN new.snapshot_id IS NOT old.snapshot_id BEGIN
    DELETE FROM link_verdicts WHERE entry_id = new.id
        AND url NOT IN (SELECT url FROM page_links WHERE snapshot_id = new.snapshot_id);
END;

-- The text of a running snapshot. A row of `snapshots` that grew and shrank again would leave
-- its page mostly empty for good.
CREATE TABLE snapshot_drafts (
    snapshot_id INTEGER PRIMARY KEY REFERENCES snapshots ON DELETE CASCADE,
    found TEXT NOT NULL
);

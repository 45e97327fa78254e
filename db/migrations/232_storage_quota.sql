-- The bytes that each owner makes us keep, as the row 'storage' of `usage`. docs/accounts.md says
-- what counts. Every submission checks it, so triggers keep it, at a cost that does not grow with
-- the account or with an entry's timeline.

-- NULL until it has been measured, which for a snapshot of 0.1.0 would take too long.
ALTER TABLE snapshots ADD COLUMN link_bytes INTEGER;
CREATE VIEW snapshot_sizes AS
SELECT id, 150 + 3 * length(url) + ifnull(length(found), 0) + ifnull(link_bytes, 100 * link_count)
    + ifnull((SELECT length(share_facts) + ifnull(length(CAST(rendered AS BLOB)), 0)
              FROM snapshot_content WHERE snapshot_id = id), 0) AS bytes
FROM snapshots;

-- What an owner uses counts once, however many references they have to it. A reference to a
-- snapshot is a line of a timeline or an entry's last good snapshot, and is one to its base too.
CREATE TABLE held_snapshots (
    snapshot_id INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    refs INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (snapshot_id, user_id)
) WITHOUT ROWID;
-- A reference to an image is a held snapshot or a card.
CREATE TABLE held_images (
    image_id INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    refs INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (image_id, user_id)
) WITHOUT ROWID;
-- As measured after each audit.
CREATE TABLE site_sizes (
    site_id INTEGER PRIMARY KEY REFERENCES sites ON DELETE CASCADE,
    bytes INTEGER NOT NULL
);

CREATE VIEW entry_references AS
SELECT id AS entry_id, snapshot_id FROM entries WHERE snapshot_id IS NOT NULL
UNION ALL SELECT entry_id, snapshot_id FROM submissions;

-- Verdicts count by tens, so that most of them write no total.
CREATE VIEW check_sizes AS
SELECT entry_id, 1500 * ((ok + broken + blocked + skipped) / 10) AS bytes FROM link_checks;

-- What is stored already.
INSERT INTO held_snapshots
SELECT held, user_id, refs, (SELECT bytes FROM snapshot_sizes WHERE id = held) FROM (
    WITH used AS (SELECT r.snapshot_id AS id, user_id
                  FROM entry_references r JOIN entries e ON e.id = entry_id)
    SELECT id AS held, user_id, count(*) AS refs FROM (
        SELECT id, user_id FROM used
        UNION ALL SELECT base_id, user_id FROM used JOIN snapshots USING (id) WHERE base_id > 0)
    GROUP BY 1, 2);
INSERT INTO held_images
SELECT image_id, user_id, count(*), (SELECT length(data) FROM images WHERE id = image_id) FROM (
    SELECT image_id, user_id FROM held_snapshots JOIN snapshot_images USING (snapshot_id)
    UNION ALL SELECT image_id, user_id FROM cards JOIN short_urls ON id = short_url_id
    WHERE image_id IS NOT NULL)
GROUP BY 1, 2;
INSERT INTO usage (user_id, quota, used)
SELECT user_id, 'storage', sum(bytes) FROM (
    SELECT id AS user_id, 0 AS bytes FROM users
    UNION ALL SELECT user_id, sum(bytes) FROM held_snapshots GROUP BY 1
    UNION ALL SELECT user_id, sum(bytes) FROM held_images GROUP BY 1
    UNION ALL SELECT user_id, sum(600 + 4 * length(url || ifnull(own_title, '') || ifnull(own_description, '')))
        FROM entries GROUP BY 1
    UNION ALL SELECT user_id, sum(300 + length(url || rules || ifnull(qr_logo, '')))
        FROM short_urls GROUP BY 1
    UNION ALL SELECT user_id, sum(bytes) FROM check_sizes JOIN entries ON id = entry_id GROUP BY 1)
GROUP BY 1;

-- An account that uses over half of the default quota gets twice what it uses, so it can go on.
UPDATE users SET overrides = json_set(overrides, '$.storage_mb', 2 * (used / 1000000 + 1))
FROM usage WHERE user_id = id AND quota = 'storage' AND used > 2500000000
    AND role != 'guest' AND plan != 'unlimited';

-- Inserting into these views is how the triggers below call a procedure.
CREATE VIEW add_storage (user_id, bytes) AS SELECT 0, 0 WHERE 0;
CREATE TRIGGER add_storage INSTEAD OF INSERT ON add_storage BEGIN
    UPDATE usage SET used = used + new.bytes WHERE user_id = new.user_id AND quota = 'storage';
END;

CREATE VIEW hold_snapshot (user_id, snapshot_id, refs) AS SELECT 0, 0, 0 WHERE 0;
CREATE TRIGGER hold_snapshot INSTEAD OF INSERT ON hold_snapshot
WHEN new.snapshot_id IS NOT NULL BEGIN
    INSERT INTO held_snapshots VALUES (new.snapshot_id, new.user_id, new.refs, 0)
    ON CONFLICT DO UPDATE SET refs = refs + new.refs;
    INSERT INTO held_snapshots SELECT base_id, new.user_id, new.refs, 0 FROM snapshots
    WHERE id = new.snapshot_id AND base_id IS NOT NULL
    ON CONFLICT DO UPDATE SET refs = refs + new.refs;
END;

CREATE VIEW hold_image (user_id, image_id, refs) AS SELECT 0, 0, 0 WHERE 0;
CREATE TRIGGER hold_image INSTEAD OF INSERT ON hold_image WHEN new.image_id IS NOT NULL BEGIN
    INSERT INTO held_images VALUES (new.image_id, new.user_id, new.refs,
        ifnull((SELECT length(data) FROM images WHERE id = new.image_id), 0))
    ON CONFLICT DO UPDATE SET refs = refs + new.refs;
END;

CREATE TRIGGER storage_user_added AFTER INSERT ON users BEGIN
    INSERT INTO usage (user_id, quota, used) VALUES (new.id, 'storage', 0);
END;

-- Snapshots.
CREATE TRIGGER storage_snapshot_held AFTER INSERT ON held_snapshots BEGIN
    UPDATE held_snapshots SET bytes = (SELECT bytes FROM snapshot_sizes WHERE id = new.snapshot_id)
    WHERE snapshot_id = new.snapshot_id AND user_id = new.user_id;
    INSERT INTO hold_image
    SELECT new.user_id, image_id, 1 FROM snapshot_images WHERE snapshot_id = new.snapshot_id;
END;
CREATE TRIGGER storage_snapshot_resized AFTER UPDATE OF bytes ON held_snapshots BEGIN
    INSERT INTO add_storage VALUES (new.user_id, new.bytes - old.bytes);
END;
CREATE TRIGGER storage_snapshot_released AFTER UPDATE OF refs ON held_snapshots
WHEN new.refs = 0 BEGIN
    DELETE FROM held_snapshots WHERE snapshot_id = new.snapshot_id AND user_id = new.user_id;
    INSERT INTO add_storage VALUES (new.user_id, -new.bytes);
    INSERT INTO hold_image
    SELECT new.user_id, image_id, -1 FROM snapshot_images WHERE snapshot_id = new.snapshot_id;
END;
CREATE TRIGGER storage_snapshot_measured AFTER UPDATE OF link_bytes ON snapshots BEGIN
    UPDATE held_snapshots SET bytes = (SELECT bytes FROM snapshot_sizes WHERE id = new.id)
    WHERE snapshot_id = new.id;
END;
CREATE TRIGGER storage_snapshot_based AFTER UPDATE OF base_id ON snapshots
WHEN old.base_id IS NULL AND new.base_id IS NOT NULL BEGIN
    INSERT INTO hold_snapshot
    SELECT user_id, new.base_id, refs FROM held_snapshots WHERE snapshot_id = new.id;
END;

CREATE TRIGGER storage_submission_added AFTER INSERT ON submissions BEGIN
    INSERT INTO hold_snapshot SELECT user_id, new.snapshot_id, 1 FROM entries WHERE id = new.entry_id;
END;
CREATE TRIGGER storage_submission_removed AFTER DELETE ON submissions BEGIN
    INSERT INTO hold_snapshot SELECT user_id, old.snapshot_id, -1 FROM entries WHERE id = old.entry_id;
END;
CREATE TRIGGER storage_submission_moved AFTER UPDATE OF entry_id ON submissions BEGIN
    INSERT INTO hold_snapshot SELECT user_id, new.snapshot_id, 1 FROM entries WHERE id = new.entry_id;
    INSERT INTO hold_snapshot SELECT user_id, old.snapshot_id, -1 FROM entries WHERE id = old.entry_id;
END;

-- Images.
CREATE TRIGGER storage_image_held AFTER INSERT ON held_images BEGIN
    INSERT INTO add_storage VALUES (new.user_id, new.bytes);
END;
CREATE TRIGGER storage_image_released AFTER UPDATE OF refs ON held_images WHEN new.refs = 0 BEGIN
    DELETE FROM held_images WHERE image_id = new.image_id AND user_id = new.user_id;
    INSERT INTO add_storage VALUES (new.user_id, -new.bytes);
END;
CREATE TRIGGER storage_picture_added AFTER INSERT ON snapshot_images BEGIN
    INSERT INTO hold_image
    SELECT user_id, new.image_id, 1 FROM held_snapshots WHERE snapshot_id = new.snapshot_id;
END;

CREATE TRIGGER storage_card_added AFTER INSERT ON cards BEGIN
    INSERT INTO hold_image SELECT user_id, new.image_id, 1 FROM short_urls WHERE id = new.short_url_id;
END;
CREATE TRIGGER storage_card_changed AFTER UPDATE OF image_id ON cards BEGIN
    INSERT INTO hold_image SELECT user_id, new.image_id, 1 FROM short_urls WHERE id = new.short_url_id;
    INSERT INTO hold_image SELECT user_id, old.image_id, -1 FROM short_urls WHERE id = new.short_url_id;
END;
CREATE TRIGGER storage_card_removed AFTER DELETE ON cards BEGIN
    INSERT INTO hold_image SELECT user_id, old.image_id, -1 FROM short_urls WHERE id = old.short_url_id;
END;

-- Entries, short URLs and sites. The fixed part of a size stands for the row and its indexes.
-- A cascade's triggers no longer find the parent, so the parent's own releases everything before.
CREATE TRIGGER storage_entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO add_storage VALUES (new.user_id,
        600 + 4 * length(new.url || ifnull(new.own_title, '') || ifnull(new.own_description, '')));
    INSERT INTO hold_snapshot VALUES (new.user_id, new.snapshot_id, 1);
END;
CREATE TRIGGER storage_entry_changed AFTER UPDATE OF user_id, own_title, own_description ON entries
BEGIN
    INSERT INTO add_storage VALUES
        (new.user_id, 600 + 4 * length(new.url || ifnull(new.own_title, '') || ifnull(new.own_description, ''))),
        (old.user_id, -(600 + 4 * length(old.url || ifnull(old.own_title, '') || ifnull(old.own_description, ''))));
END;
CREATE TRIGGER storage_entry_fetched AFTER UPDATE OF snapshot_id ON entries BEGIN
    INSERT INTO hold_snapshot
    VALUES (new.user_id, new.snapshot_id, 1), (new.user_id, old.snapshot_id, -1);
END;
CREATE TRIGGER storage_entry_moved AFTER UPDATE OF user_id ON entries BEGIN
    INSERT INTO hold_snapshot
    SELECT new.user_id, snapshot_id, 1 FROM entry_references WHERE entry_id = new.id;
    INSERT INTO hold_snapshot
    SELECT old.user_id, snapshot_id, -1 FROM entry_references WHERE entry_id = new.id;
    INSERT INTO add_storage SELECT new.user_id, bytes FROM check_sizes WHERE entry_id = new.id;
    INSERT INTO add_storage SELECT old.user_id, -bytes FROM check_sizes WHERE entry_id = new.id;
END;
CREATE TRIGGER storage_entry_removed BEFORE DELETE ON entries BEGIN
    INSERT INTO add_storage VALUES (old.user_id,
        -(600 + 4 * length(old.url || ifnull(old.own_title, '') || ifnull(old.own_description, ''))));
    INSERT INTO add_storage SELECT old.user_id, -bytes FROM check_sizes WHERE entry_id = old.id;
    INSERT INTO hold_snapshot
    SELECT old.user_id, snapshot_id, -1 FROM entry_references WHERE entry_id = old.id;
END;

CREATE TRIGGER storage_verdicts_counted AFTER UPDATE OF ok ON link_checks
WHEN (new.ok + new.broken + new.blocked + new.skipped) / 10
    != (old.ok + old.broken + old.blocked + old.skipped) / 10 BEGIN
    INSERT INTO add_storage SELECT user_id, 1500 * ((new.ok + new.broken + new.blocked + new.skipped) / 10
        - (old.ok + old.broken + old.blocked + old.skipped) / 10)
    FROM entries WHERE id = new.entry_id;
END;

CREATE TRIGGER storage_short_url_added AFTER INSERT ON short_urls BEGIN
    INSERT INTO add_storage
    VALUES (new.user_id, 300 + length(new.url || new.rules || ifnull(new.qr_logo, '')));
END;
CREATE TRIGGER storage_short_url_changed AFTER UPDATE OF user_id, url, rules, qr_logo ON short_urls
BEGIN
    INSERT INTO add_storage VALUES
        (new.user_id, 300 + length(new.url || new.rules || ifnull(new.qr_logo, ''))),
        (old.user_id, -(300 + length(old.url || old.rules || ifnull(old.qr_logo, ''))));
    INSERT INTO hold_image SELECT new.user_id, image_id, 1 FROM cards WHERE short_url_id = new.id;
    INSERT INTO hold_image SELECT old.user_id, image_id, -1 FROM cards WHERE short_url_id = new.id;
END;
CREATE TRIGGER storage_short_url_removed BEFORE DELETE ON short_urls BEGIN
    INSERT INTO add_storage
    VALUES (old.user_id, -(300 + length(old.url || old.rules || ifnull(old.qr_logo, ''))));
    INSERT INTO hold_image SELECT old.user_id, image_id, -1 FROM cards WHERE short_url_id = old.id;
END;

CREATE TRIGGER storage_site_measured AFTER INSERT ON site_sizes BEGIN
    INSERT INTO add_storage SELECT user_id, new.bytes FROM sites WHERE id = new.site_id;
END;
CREATE TRIGGER storage_site_resized AFTER UPDATE ON site_sizes BEGIN
    INSERT INTO add_storage SELECT user_id, new.bytes - old.bytes FROM sites WHERE id = new.site_id;
END;
CREATE TRIGGER storage_site_moved AFTER UPDATE OF user_id ON sites BEGIN
    INSERT INTO add_storage SELECT new.user_id, bytes FROM site_sizes WHERE site_id = new.id;
    INSERT INTO add_storage SELECT old.user_id, -bytes FROM site_sizes WHERE site_id = new.id;
END;
CREATE TRIGGER storage_site_removed BEFORE DELETE ON sites BEGIN
    INSERT INTO add_storage SELECT old.user_id, -bytes FROM site_sizes WHERE site_id = old.id;
END;

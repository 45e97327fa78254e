-- A copy of the click's `utm_campaign`, so that a campaign's clicks are found without the others.
ALTER TABLE click_index ADD COLUMN campaign TEXT NOT NULL DEFAULT '';
UPDATE click_index SET campaign = utm_campaign FROM clicks WHERE id = click_id AND utm_campaign != '';
CREATE INDEX click_index_by_campaign ON click_index (scope, campaign, at) WHERE campaign != '';

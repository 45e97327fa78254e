-- For a tag's or a word's entries, which are found by id: their rows are too wide to read them all.
CREATE INDEX entries_listed ON entries (id, user_id, submitted_at) WHERE deleted_at IS NULL;

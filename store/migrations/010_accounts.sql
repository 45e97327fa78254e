CREATE TABLE instance (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    email TEXT UNIQUE COLLATE NOCASE,
    password_hash TEXT,
    role TEXT NOT NULL,
    plan TEXT NOT NULL,
    overrides TEXT NOT NULL DEFAULT '{}',
    shares_cache INTEGER NOT NULL,
    disabled INTEGER NOT NULL DEFAULT 0,
    session_token TEXT NOT NULL UNIQUE,
    address TEXT,                 -- for a guest, a keyed digest of where they came from
    created_at REAL NOT NULL
);
CREATE INDEX users_by_address ON users (address) WHERE address IS NOT NULL;

CREATE TABLE api_keys (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    digest BLOB NOT NULL UNIQUE,
    created_at REAL NOT NULL
);
CREATE INDEX api_keys_by_user ON api_keys (user_id);

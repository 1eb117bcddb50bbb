-- Sessions of the admin pages that were ended before their time, which is in Unix seconds.
CREATE TABLE ended_sessions (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

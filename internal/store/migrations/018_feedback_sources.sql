-- Where feedback comes from: a relay's posts, or a mailbox. The rest is for a mailbox, which one node reads at a time.
CREATE TABLE feedback_sources (
    name         TEXT PRIMARY KEY,
    heard_at     BIGINT NOT NULL DEFAULT 0,
    problem      TEXT NOT NULL DEFAULT '',
    uid_validity BIGINT NOT NULL DEFAULT 0,
    next_uid     BIGINT NOT NULL DEFAULT 0,
    read_at      BIGINT NOT NULL DEFAULT 0,
    token        BIGINT NOT NULL DEFAULT 0,
    leased_until BIGINT NOT NULL DEFAULT 0
);

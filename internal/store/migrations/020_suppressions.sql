-- Addresses that mail is kept from. An entry that has been lifted stays for a while, so that a late report on earlier
-- mail does not bring it back.
CREATE TABLE suppressions (
    id             {id} PRIMARY KEY,
    hash           BIGINT NOT NULL, -- of the address, keyed
    app            TEXT NOT NULL,   -- * for every app
    origin         TEXT NOT NULL,
    topic          TEXT NOT NULL,
    address        TEXT NOT NULL,   -- empty after an erasure or a lifting
    source_id      BIGINT NOT NULL, -- the message that brought it about, if any
    created_at     BIGINT NOT NULL,
    known_at       BIGINT NOT NULL, -- of the latest report or lifting; older reports change nothing
    ends_at        BIGINT NOT NULL,
    version        BIGINT NOT NULL, -- of the register 'suppressions', when it was added
    -- The last trials that a bounce has let through: of high mail, and of other mail.
    high_trial     BIGINT NOT NULL DEFAULT 0,
    high_trial_at  BIGINT NOT NULL DEFAULT 0,
    other_trial    BIGINT NOT NULL DEFAULT 0,
    other_trial_at BIGINT NOT NULL
);
CREATE INDEX suppressions_by_hash ON suppressions (hash);
CREATE INDEX suppressions_by_app ON suppressions (app {then_id});
CREATE INDEX suppressions_by_version ON suppressions (version, hash);
CREATE INDEX suppressions_by_end ON suppressions (ends_at) WHERE ends_at > 0;

-- It grows with each commit that adds some, and its lock makes those take turns.
INSERT INTO registers (name, value) VALUES ('suppressions', 0);

-- Times are microseconds since 1970, and 0 means none. Words in braces come from the dialect.

-- What was accepted. Only a new schedule ever changes a row.
CREATE TABLE messages (
    id           {id} PRIMARY KEY,
    lane         TEXT NOT NULL,
    owner        TEXT NOT NULL,
    bulk_id      BIGINT NOT NULL,
    domain       TEXT NOT NULL,
    priority     BIGINT NOT NULL,
    size         BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    scheduled_at BIGINT NOT NULL,
    expires_in   BIGINT NOT NULL,
    recipients   TEXT NOT NULL, -- one to a line
    shelf        BIGINT NOT NULL, -- where addresses has them
    search       TEXT NOT NULL, -- subject and addresses, in lower case
    summary      {bytes} NOT NULL
);
CREATE INDEX messages_by_owner ON messages (owner {then_id});
CREATE INDEX messages_by_bulk ON messages (bulk_id {then_id}) WHERE bulk_id <> 0;

-- A payload's first part, which for most is all of it, and its further ones. Each is a MinLZ block.
CREATE TABLE payloads (
    id      {id} PRIMARY KEY,
    payload {bytes} NOT NULL
);
CREATE TABLE payload_tails (
    id      BIGINT NOT NULL,
    number  BIGINT NOT NULL,
    payload {bytes} NOT NULL,
    PRIMARY KEY (id, number)
);
{store_payloads_as_they_are}

-- Finds the messages to an address. Hashes keep it small.
CREATE TABLE addresses (
    shelf BIGINT NOT NULL,
    hash  BIGINT NOT NULL,
    id    BIGINT NOT NULL,
    PRIMARY KEY (shelf, hash, id)
) {clustered};

-- What is still to be sent. No index holds the lease, so a claim rewrites one narrow row.
CREATE TABLE jobs (
    id          {id} PRIMARY KEY,
    lane        TEXT NOT NULL,
    route       TEXT NOT NULL,
    domain      TEXT NOT NULL,
    priority    BIGINT NOT NULL,
    due_at      BIGINT NOT NULL,
    fresh_at    BIGINT NOT NULL, -- when it was first due: its age counts from here
    expires_at  BIGINT NOT NULL,
    token       BIGINT NOT NULL,
    lease_until BIGINT NOT NULL
);
CREATE INDEX jobs_by_due ON jobs (lane, route, priority, due_at {then_id});
CREATE INDEX jobs_by_age ON jobs (fresh_at, lane);
CREATE INDEX jobs_by_expiry ON jobs (expires_at) WHERE expires_at > 0;

-- What has become of a message. One that nothing has happened to has no row.
CREATE TABLE results (
    id      {id} PRIMARY KEY,
    lane    TEXT NOT NULL,
    status  TEXT NOT NULL,
    reason  TEXT NOT NULL,
    cause   TEXT NOT NULL,
    exposed BOOLEAN NOT NULL,
    at      BIGINT NOT NULL,
    history {bytes}
);
CREATE INDEX results_by_status ON results (status, lane {then_id}) WHERE status <> 'sent';
CREATE INDEX results_by_cause ON results (lane, cause, reason, id, at) WHERE status = 'failed';

CREATE TABLE idempotency_keys (
    hash        {bytes} PRIMARY KEY,
    fingerprint {bytes} NOT NULL,
    receipt     {bytes} NOT NULL,
    created_at  BIGINT NOT NULL
) {clustered};
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- Counts, written with what they count. Minute 0 is the standing total. Shards keep nodes off each other's rows.
CREATE TABLE tallies (
    scope  TEXT NOT NULL,
    minute BIGINT NOT NULL,
    status TEXT NOT NULL,
    shard  BIGINT NOT NULL,
    total  BIGINT NOT NULL,
    PRIMARY KEY (scope, minute, status, shard)
) {clustered};

-- Numbers that all nodes share: the pause switch, each rate limit's allowance, and so on.
CREATE TABLE registers (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
) {clustered};
INSERT INTO registers (name, value) VALUES ('paused', 0), ('flushed', 0), ('starts', 0);

-- A sheet that is turned into mail. What becomes of that mail is in tallies, under the job's id.
CREATE TABLE bulk_jobs (
    id          {id} PRIMARY KEY,
    owner       TEXT NOT NULL,
    name        TEXT NOT NULL,
    status      TEXT NOT NULL,
    cause       TEXT NOT NULL DEFAULT '',
    created_at  BIGINT NOT NULL,
    ended_at    BIGINT NOT NULL DEFAULT 0,
    total       BIGINT NOT NULL,           -- of rows; 0 until they are counted
    last_row    BIGINT NOT NULL DEFAULT 0, -- all up to this one are queued or rejected
    queued      BIGINT NOT NULL DEFAULT 0,
    rejected    BIGINT NOT NULL DEFAULT 0,
    erasures    BIGINT NOT NULL DEFAULT 0, -- grows with its rows in bulk_erasures
    token       BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX bulk_jobs_by_status ON bulk_jobs (status {then_id});

-- Until a job ends: its instructions in chunk 0, and then its file.
CREATE TABLE bulk_chunks (
    bulk_id BIGINT NOT NULL,
    number  BIGINT NOT NULL,
    content {bytes} NOT NULL,
    PRIMARY KEY (bulk_id, number)
);

-- Until a job ends: the addresses that were erased while its file still held them.
CREATE TABLE bulk_erasures (
    bulk_id BIGINT NOT NULL,
    hash    BIGINT NOT NULL,
    PRIMARY KEY (bulk_id, hash)
) {clustered};

-- Not clustered: SQLite would then keep the addresses in index pages, which erasure does not scrub.
CREATE TABLE bulk_rejections (
    bulk_id BIGINT NOT NULL,
    number  BIGINT NOT NULL,
    hash    BIGINT NOT NULL,
    address TEXT NOT NULL,
    cause   TEXT NOT NULL,
    PRIMARY KEY (bulk_id, number)
);
CREATE INDEX bulk_rejections_by_address ON bulk_rejections (hash);

-- Nodes lock this row to take turns.
INSERT INTO registers (name, value) VALUES ('bulk', 0);

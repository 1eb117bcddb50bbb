-- The search index, which is made in the background. A block covers all messages in a range of ids. It is 'building',
-- then 'ready', and 'dropped' until its buckets have been deleted. Messages in no ready block are searched by reading.
CREATE TABLE search_blocks (
    number          {id} PRIMARY KEY,
    first_id        BIGINT NOT NULL,
    last_id         BIGINT NOT NULL,
    state           TEXT NOT NULL,
    unsent          BIGINT NOT NULL DEFAULT 0,     -- how many of its messages had not ended when it was made
    last_outcome_at BIGINT NOT NULL DEFAULT 0,     -- the latest of their results then
    has_room        BOOLEAN NOT NULL DEFAULT FALSE -- it is less than half full
);
CREATE INDEX search_blocks_by_id ON search_blocks (last_id);

-- Which of a block's messages have each term. The id holds the block's number and the bucket's.
-- Not clustered: SQLite would then keep this in index pages, which erasure does not scrub.
CREATE TABLE search_buckets (
    id       {id} PRIMARY KEY,
    postings {bytes} NOT NULL
);
{store_postings_as_they_are}

-- Messages whose result has been changed by feedback or a retry since their block was made.
CREATE TABLE search_changes (
    id {id} PRIMARY KEY
);

-- It numbers the blocks, and its lock makes the start of one take turns with changes to its messages.
INSERT INTO registers (name, value) VALUES ('search', 0);

-- An app's or a bulk job's dead letters are counted without reading their messages.
ALTER TABLE failures ADD COLUMN owner TEXT NOT NULL DEFAULT '';
ALTER TABLE failures ADD COLUMN bulk_id BIGINT NOT NULL DEFAULT 0;
DROP INDEX failures_by_cause;
UPDATE failures SET (owner, bulk_id) = (SELECT owner, bulk_id FROM messages m WHERE m.id = failures.id) WHERE EXISTS (SELECT 1 FROM messages m WHERE m.id = failures.id);
CREATE INDEX failures_by_cause ON failures (lane, cause, reason, at, id, owner, bulk_id);

-- The search index also finds addresses and apps. Dropping the column would make SQLite rewrite every message.
DROP TABLE addresses;
DROP INDEX messages_by_owner;
ALTER TABLE messages RENAME COLUMN segment TO unused;

-- Finds a message by the name that a relay gave it. Only relays whose feedback needs that have rows.
CREATE TABLE relay_ids (
    hash BIGINT NOT NULL, -- of the relay's name and its id
    id   BIGINT NOT NULL,
    PRIMARY KEY (hash, id)
) {clustered};
CREATE INDEX relay_ids_by_message ON relay_ids (id);

-- Feedback that came before the outcome of its send was committed.
CREATE TABLE early_feedback (
    id     {id} PRIMARY KEY,
    due_at BIGINT NOT NULL, -- when to look for the outcome again
    event  {bytes} NOT NULL
);
CREATE INDEX early_feedback_by_due ON early_feedback (due_at);

ALTER TABLE tallies ADD COLUMN bounced BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tallies ADD COLUMN complained BIGINT NOT NULL DEFAULT 0;

ALTER TABLE bulk_jobs ADD COLUMN paused_by TEXT NOT NULL DEFAULT '';
ALTER TABLE bulk_jobs ADD COLUMN paused_at BIGINT NOT NULL DEFAULT 0;
-- So much has bounced that it pauses itself as soon as enough has gone to tell.
ALTER TABLE bulk_jobs ADD COLUMN bounces_high BOOLEAN NOT NULL DEFAULT FALSE;
-- How much of its mail had gone, and bounced, when a person last resumed it.
ALTER TABLE bulk_jobs ADD COLUMN gone_at_resume BIGINT NOT NULL DEFAULT 0;
ALTER TABLE bulk_jobs ADD COLUMN bounced_at_resume BIGINT NOT NULL DEFAULT 0;
CREATE INDEX bulk_jobs_paused ON bulk_jobs (id) WHERE paused_by <> '';

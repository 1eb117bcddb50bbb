-- A node of format 2 would misread what later ones write, and it checks the format only as it starts. Each of its
-- claims, accepts, deletions, reads of mail and health checks uses one of these names, and so now fails with 503.
ALTER TABLE jobs RENAME COLUMN fresh_at TO first_due_at;
ALTER TABLE jobs RENAME COLUMN lease_until TO leased_until;
ALTER TABLE results RENAME COLUMN exposed TO maybe_sent;
ALTER TABLE messages RENAME COLUMN shelf TO segment;
ALTER TABLE addresses RENAME COLUMN shelf TO segment;
ALTER TABLE payload_tails RENAME TO parts;
ALTER TABLE tallies RENAME COLUMN total TO amount;
ALTER TABLE bulk_jobs RENAME COLUMN total TO row_count;
ALTER TABLE bulk_jobs RENAME COLUMN ended_at TO finished_at;
ALTER TABLE bulk_jobs RENAME COLUMN lease_until TO leased_until;

-- Set by a claim, and cleared only by an outcome that says nobody got the message. Such a job cannot be canceled.
ALTER TABLE jobs ADD COLUMN maybe_sent BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE jobs SET maybe_sent = TRUE WHERE token <> 0;

-- On PostgreSQL, the transaction that wrote this row. A restored copy of the row was written by another.
INSERT INTO registers (name, value) VALUES ('origin', 0);

-- The subject as it was written, or the template's name.
ALTER TABLE bulk_jobs ADD COLUMN title TEXT NOT NULL DEFAULT '';
-- One to a line, if several are read as one.
ALTER TABLE bulk_jobs ADD COLUMN sheets TEXT NOT NULL DEFAULT '';
-- Of the rows and the message, to notice that they are sent again.
ALTER TABLE bulk_jobs ADD COLUMN fingerprint BIGINT NOT NULL DEFAULT 0;
-- A job that has ended has a file only if it was canceled, to name the rows that it never got to.
UPDATE bulk_jobs SET file_id = 0 WHERE finished_at <> 0;

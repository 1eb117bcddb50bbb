-- What many messages share is stored once for each owner, with its bytes in the table parts.
CREATE TABLE contents (
    id    {id} PRIMARY KEY,
    owner TEXT NOT NULL,
    hash  {bytes} NOT NULL,
    size  BIGINT NOT NULL
);
CREATE UNIQUE INDEX contents_by_hash ON contents (hash, owner);

-- A row for each payload that uses a content. A count would be one row that all nodes queue on.
CREATE TABLE content_uses (
    content_id BIGINT NOT NULL,
    id         BIGINT NOT NULL,
    PRIMARY KEY (content_id, id)
) {clustered};
ALTER TABLE payloads ADD COLUMN content_ids {bytes}; -- eight bytes each
ALTER TABLE messages ADD COLUMN shared_size BIGINT NOT NULL DEFAULT 0; -- the part of size that is not in its payload

-- On SQLite, a part may be a file beside the database, which holds all the bytes as they came.
ALTER TABLE parts ADD COLUMN file TEXT NOT NULL DEFAULT '';
CREATE INDEX parts_in_files ON parts (file) WHERE file <> '';

CREATE TABLE templates (
    id                TEXT PRIMARY KEY,
    app               TEXT NOT NULL, -- empty for the server's
    name              TEXT NOT NULL,
    alias             TEXT NOT NULL,
    created_at        BIGINT NOT NULL,
    updated_at        BIGINT NOT NULL,
    version           BIGINT NOT NULL, -- the newest, which is the draft
    published_version BIGINT NOT NULL, -- or 0
    published_at      BIGINT NOT NULL,
    source_hash       {bytes},
    source            {bytes} -- the published version with its partials, as mail holds it
);

CREATE TABLE template_versions (
    template_id  TEXT NOT NULL,
    number       BIGINT NOT NULL,
    author       TEXT NOT NULL,
    saved_at     BIGINT NOT NULL,
    published_at BIGINT NOT NULL,
    document     {bytes} NOT NULL,
    PRIMARY KEY (template_id, number)
);

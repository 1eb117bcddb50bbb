-- An app of MAILQ_API_KEYS has a row only once it has been given settings.
CREATE TABLE apps (
    name         TEXT PRIMARY KEY,
    created_at   BIGINT NOT NULL,
    needs_domain BOOLEAN NOT NULL, -- it may send from its own domains alone, even while it has none
    rate         TEXT NOT NULL,
    daily_limit  BIGINT NOT NULL,
    paused       BOOLEAN NOT NULL,
    testing      BOOLEAN NOT NULL,
    allow_to     TEXT NOT NULL -- one to a line
);

CREATE TABLE api_keys (
    id           TEXT PRIMARY KEY,
    app          TEXT NOT NULL,
    name         TEXT NOT NULL,
    hash         {bytes} NOT NULL, -- SHA-256 of the token
    hint         TEXT NOT NULL, -- the token's first few characters
    created_at   BIGINT NOT NULL,
    last_used_at BIGINT NOT NULL
);

-- The rows of one name share their DKIM key and their status.
CREATE TABLE domains (
    id          TEXT PRIMARY KEY,
    app         TEXT NOT NULL, -- empty if it restricts nobody
    name        TEXT NOT NULL,
    selector    TEXT NOT NULL,
    private_key TEXT NOT NULL,
    status      TEXT NOT NULL, -- at the last verification
    signs       BOOLEAN NOT NULL,
    created_at  BIGINT NOT NULL
);

CREATE TABLE audit (
    id     {id} PRIMARY KEY,
    at     BIGINT NOT NULL,
    actor  TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL
);

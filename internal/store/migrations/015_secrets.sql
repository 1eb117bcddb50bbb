-- Random keys that mailq makes for itself, and that all nodes must share: the one that signs download links.
CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

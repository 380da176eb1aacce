// Format 1: hosts, tokens and jobs. Times are microseconds since 1970. States and roles are the
// numbers of the protos' enums, where states below 3 are not final.

#pragma once

namespace allocwatch::storage {

inline constexpr char kLabSchemaV1[] = R"sql(
CREATE TABLE hosts (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL UNIQUE,
  retired INTEGER NOT NULL DEFAULT 0,
  last_seen_time INTEGER,
  -- The Hello that its agent last sent; NULL for a host known from imports alone.
  hello BLOB
) STRICT;

CREATE TABLE host_labels (
  host INTEGER NOT NULL REFERENCES hosts,
  label TEXT NOT NULL,
  PRIMARY KEY (host, label)
) STRICT, WITHOUT ROWID;

CREATE TABLE tokens (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  role INTEGER NOT NULL,
  secret_sha256 TEXT NOT NULL UNIQUE,
  create_time INTEGER NOT NULL,
  expire_time INTEGER,
  revoke_time INTEGER,
  allow_rejoin INTEGER NOT NULL,
  -- For a host's own credential: the host, and the join token that it was traded for.
  host INTEGER UNIQUE REFERENCES hosts,
  parent INTEGER REFERENCES tokens
) STRICT;

CREATE TABLE jobs (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  request_id TEXT UNIQUE,
  plan BLOB NOT NULL,
  requested_by TEXT NOT NULL,
  create_time INTEGER NOT NULL,
  expire_time INTEGER NOT NULL,
  cancel_time INTEGER,
  force INTEGER NOT NULL,
  -- The process of a local run, which alone serves its job; empty for a server's job.
  owner TEXT NOT NULL,
  -- Why the server started it by itself; empty where somebody asked.
  cause TEXT NOT NULL
) STRICT;

CREATE TABLE tasks (
  job INTEGER NOT NULL REFERENCES jobs,
  host INTEGER NOT NULL REFERENCES hosts,
  state INTEGER NOT NULL,
  reason TEXT NOT NULL DEFAULT '',
  -- Until then the host is not told of the job. NULL once it may be.
  hold_time INTEGER,
  PRIMARY KEY (job, host)
) STRICT, WITHOUT ROWID;
CREATE INDEX tasks_by_host ON tasks (host, job);
CREATE INDEX open_tasks ON tasks (host, job) WHERE state < 3;
)sql";

}  // namespace allocwatch::storage

// Format 1: runs and their raw samples.

#pragma once

namespace allocwatch::storage {

inline constexpr char kRunsSchemaV1[] = R"sql(
-- Each distinct configuration, once: most runs repeat the one before.
CREATE TABLE fact_sets (
  key INTEGER PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  -- A Facts message that holds configuration only.
  facts BLOB NOT NULL
) STRICT;

CREATE TABLE runs (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  host INTEGER NOT NULL REFERENCES hosts,
  -- NULL for an imported run.
  job INTEGER REFERENCES jobs,
  gpu_index INTEGER,
  state INTEGER NOT NULL,
  start_time INTEGER NOT NULL,
  fact_set INTEGER NOT NULL REFERENCES fact_sets,
  imported INTEGER NOT NULL,
  disturbed INTEGER NOT NULL,
  stored_replicate_count INTEGER NOT NULL,
  -- Retention has dealt with it.
  thinned INTEGER NOT NULL DEFAULT 0,
  -- A Run message with the fields that no column holds.
  details BLOB NOT NULL
) STRICT;
CREATE INDEX runs_by_host ON runs (host, start_time);
CREATE INDEX runs_by_time ON runs (start_time);
CREATE INDEX runs_by_job ON runs (job, host) WHERE job IS NOT NULL;
CREATE INDEX runs_to_thin ON runs (start_time) WHERE NOT thinned;

CREATE TABLE replicates (
  -- Rises in the order of arrival, which is the order of measuring.
  key INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs,
  series TEXT NOT NULL,
  number INTEGER NOT NULL,
  -- See replicate_codec.h.
  data BLOB NOT NULL,
  UNIQUE (run, series, number)
) STRICT;
)sql";

}  // namespace allocwatch::storage

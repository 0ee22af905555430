//! INGEST: exports from source systems to Landing.

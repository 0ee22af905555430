//! Work items, leases, retries and commits.

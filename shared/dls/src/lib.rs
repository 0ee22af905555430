//! DLS: takes a delivery from Landing to Published.

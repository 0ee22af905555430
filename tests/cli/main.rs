//! Black-box tests of the `sluss` command.

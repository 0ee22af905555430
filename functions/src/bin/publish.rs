//! Trusted to Published.

use std::process::ExitCode;

use sluss_pipeline::Pipeline;
use sluss_platform::Stage;

fn main() -> ExitCode {
    sluss_functions::serve_queue(Stage::Publish, Pipeline::new)
}

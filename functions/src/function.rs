//! A function's life: set up once, then one invocation after another.

use std::env;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use lambda_runtime::{Context as LambdaContext, Diagnostic, LambdaEvent, service_fn};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sluss_pipeline::{Pipeline, Watcher};
use sluss_platform::aws::{Aws, Resources};
use sluss_platform::{Platform, limit_cores};
use sluss_spec::{Context, Error, Result};
use tokio::runtime::Builder;
use tokio::task::spawn_blocking;

use crate::log::{self, Level};
use crate::report::Report;
use crate::scratch::Scratch;

/// Lambda gives a function the time of one core for so many megabytes.
const MEGABYTES_A_CORE: usize = 1769;

/// One of the pipeline's constructors. Which one decides whether the function links DuckDB.
pub type MakePipeline = fn(Platform, Arc<dyn Watcher>) -> Pipeline;

/// What lasts from one invocation to the next.
pub struct Function {
    pub aws: Aws,
    pub resources: Resources,
    make_pipeline: MakePipeline,
    /// The stack's own limit on an invocation, which may be less than Lambda's.
    work_time: Duration,
}

pub struct Invocation<'a> {
    pub function: &'a Function,
    pub pipeline: Pipeline,
    pub report: &'a Report,
}

pub fn serve<Event, Answer>(
    make_pipeline: MakePipeline,
    handle: impl Fn(&Invocation, Event) -> Result<Answer> + Copy + Send + 'static,
) -> ExitCode
where
    Event: DeserializeOwned + Send + 'static,
    Answer: Serialize + Send + 'static,
{
    log::report_panics();
    let served = Function::start(make_pipeline).and_then(|function| {
        let function = Arc::new(function);
        let answer = |event: LambdaEvent<Event>| {
            let (function, (event, context)) = (function.clone(), event.into_parts());
            // The ports block.
            let invoked = spawn_blocking(move || {
                function.invoke(&context, |invocation| handle(invocation, event))
            });
            async {
                let panicked = |_| Err(Error::internal("Sluss met a fault of its own"));
                invoked.await.unwrap_or_else(panicked).map_err(diagnostic)
            }
        };
        let runtime = Builder::new_current_thread().enable_all().build()?;
        runtime
            .block_on(lambda_runtime::run(service_fn(answer)))
            .map_err(|error| Error::internal(error).within("talking to Lambda"))
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::write(Level::Error, log::summary(&error), [Value::Null]);
            ExitCode::FAILURE
        }
    }
}

impl Function {
    /// Makes no request, so that a cold start is short.
    fn start(make_pipeline: MakePipeline) -> Result<Self> {
        limit_cores(number("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")?.div_ceil(MEGABYTES_A_CORE));
        Ok(Self {
            resources: Resources::from_lookup(|name| env::var(name).ok())?,
            aws: Aws::connect(None)?,
            make_pipeline,
            work_time: Duration::from_secs(number("WorkSeconds")? as u64),
        })
    }

    fn invoke<Answer>(
        &self,
        context: &LambdaContext,
        handle: impl FnOnce(&Invocation) -> Result<Answer>,
    ) -> Result<Answer> {
        let name = &context.env_config.function_name;
        let report = Arc::new(Report::start(name, &context.request_id));
        let time_left = context
            .deadline()
            .duration_since(SystemTime::now())
            .unwrap_or_default();
        let end = Instant::now() + time_left.min(self.work_time);
        let run = || {
            let scratch = Scratch::enter(&env::temp_dir().join("sluss"))
                .within(|| "emptying the scratch folder")?;
            let platform = Platform {
                scratch: scratch.path().to_owned(),
                ..self.aws.platform(&self.resources)?
            };
            handle(&Invocation {
                function: self,
                pipeline: (self.make_pipeline)(platform, report.clone())
                    .unattended()
                    .until(end),
                report: &report,
            })
        };
        let answer = run();
        if let Err(error) = &answer {
            let fields = json!({ "kind": error.kind });
            report.log(Level::Error, log::summary(error), fields);
        }
        report.finish(self.aws.take_requests());
        answer
    }
}

fn number(variable: &str) -> Result<usize> {
    let number = env::var(variable).ok().and_then(|text| text.parse().ok());
    number.ok_or_else(|| Error::invalid(format!("{variable} is not set to a whole number")))
}

fn diagnostic(error: Error) -> Diagnostic {
    Diagnostic {
        error_type: format!("{:?}", error.kind),
        error_message: log::summary(&error).to_owned(),
    }
}

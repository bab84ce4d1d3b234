//! The core's protocol: one call for every command, and the two ways of resuming a job later.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dagstack_config::Environment;
use dagstack_config::host::{Argument, CallError, Command, Handle, HostTask, Job, Progress, SourceIndex, TaskRunner};
use napi::bindgen_prelude::{AsyncTask, Function, JsObjectValue, Object, Unknown};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Env, Task};
use napi_derive::napi;

use crate::environment::{JsEnvironment, Snapshot};
use crate::handles::{self, HandleId, unknown};
use crate::short_text::ShortText;
use crate::{from_js, to_js};

/// A `Host` of `js/host.ts`, for the length of one call.
struct Runner<'env> {
    env: &'env Env,
    host: Object<'env>,
    /// The host's own variables, then those of each source. Most commands never ask for them.
    environments: OnceCell<Vec<JsEnvironment<'env>>>,
}

impl TaskRunner for Runner<'_> {
    fn environment(&self, source: Option<SourceIndex>) -> &dyn Environment {
        // This fails only in a worker that is being terminated, where every look-up in the stand-in fails too.
        let read = || environments(self.host).unwrap_or_else(|_| vec![JsEnvironment::new(self.host)]);
        variables_of(self.environments.get_or_init(read), source)
    }

    fn run(&self, task: HostTask) -> Argument {
        let attempt = || {
            let attempt: Function<Unknown, Unknown> = self.host.get_named_property_unchecked("attempt")?;
            from_js::argument(self.env, attempt.apply(self.host, to_js::reply(self.env, task.into())?)?)
        };
        attempt().unwrap_or_else(|error| Argument::Thrown(error.reason.clone()))
    }

    fn can_block(&self) -> bool {
        false
    }
}

fn environments(host: Object<'_>) -> napi::Result<Vec<JsEnvironment<'_>>> {
    let all: Vec<Object> = host.get_named_property_unchecked("variables")?;
    Ok(all.into_iter().map(JsEnvironment::new).collect())
}

/// A source that has no variables of its own has the host's.
fn variables_of<'a>(all: &'a [JsEnvironment<'_>], source: Option<SourceIndex>) -> &'a dyn Environment {
    source.and_then(|index| all.get(index + 1)).unwrap_or(&all[0])
}

/// Runs a command as far as it goes without waiting. Gives its reply, or a record of what it waits for.
///
/// Each look into an object or an array is a slow call to Node, so the arguments come taken apart. `subject` is the
/// id of a leading handle. Of the `count` others, the first two are given by themselves, and all are in `others`.
#[napi(catch_unwind)]
#[allow(clippy::too_many_arguments, reason = "a struct would be one more object to look into")]
pub fn call<'env>(
    env: &'env Env,
    host: Object<'env>,
    name: ShortText,
    subject: Option<HandleId>,
    count: u32,
    first: Unknown<'env>,
    second: Unknown<'env>,
    others: Object<'env>,
) -> napi::Result<Unknown<'env>> {
    // A getter in an argument may throw. The core must still hear of it, as the argument may be a job's outcome.
    let mut thrown_by_getter = None;
    let convert = |at| {
        let value = [first, second].get(at as usize).map_or_else(|| others.get_element(at), |value| Ok(*value))?;
        from_js::argument(env, value).or_else(|error| {
            let thrown = from_js::take_exception(env).ok_or(error)?;
            from_js::thrown(env, *thrown_by_getter.insert(thrown))
        })
    };
    let subject = subject.map(|id| handles::get(id).map(Argument::from));
    let arguments = subject.into_iter().chain((0..count).map(convert));
    let runner = Runner { env, host, environments: OnceCell::new() };
    let progress = Command::call(name.as_str(), arguments.collect::<napi::Result<_>>()?, &runner);
    let thrown_by_variables = runner.environments.into_inner().into_iter().flatten().find_map(JsEnvironment::thrown);
    match (progress, thrown_by_variables, thrown_by_getter) {
        // The core has logged the rejected change, and must go on watching.
        (progress @ Progress::Wait(_), ..) => to_js::reply(env, progress.into()),
        (_, Some(error), _) => Err(error),
        // The caller's own argument threw. If a source's tree did, the core has made an error that names the source.
        (Progress::Done(Err(CallError::Argument(_))), _, Some(thrown)) => Err(to_js::throw(env, thrown)),
        (Progress::Done(Err(error)), ..) => Err(to_js::fail(env, error)),
        (progress, ..) => to_js::reply(env, progress.into()),
    }
}

/// A job that may block, on its way through Node's thread pool.
pub struct OffLoop(Option<(Job, Snapshot)>);

impl Task for OffLoop {
    type Output = Progress;
    type JsValue = Unknown<'static>;

    fn compute(&mut self) -> napi::Result<Progress> {
        let (job, variables) = self.0.take().expect("a task runs once");
        catch_unwind(AssertUnwindSafe(|| job.resume_off_loop(&variables)))
            .map_err(|_| napi::Error::from_reason("the core panicked on the thread pool"))
    }

    fn resolve(&mut self, env: Env, progress: Progress) -> napi::Result<Unknown<'static>> {
        to_js::reply(&env, progress.into()).map(to_js::unscoped)
    }
}

/// The promise gives what `call` would, except that a failure is a `Failed` record.
#[napi(catch_unwind)]
pub fn resume_off_loop(host: Object<'_>, job: HandleId) -> napi::Result<AsyncTask<OffLoop>> {
    let job = handles::get(job)?.take_job().ok_or_else(unknown)?;
    let environments = environments(host)?;
    let copy = |source| Snapshot::of(variables_of(&environments, source), |name| job.may_read(name));
    let variables = job.variables().map(copy).unwrap_or_default();
    Ok(AsyncTask::new(OffLoop(Some((job, variables)))))
}

/// `wake` keeps no event loop alive, and may be called more than once. It is released when the job has ended.
#[napi(catch_unwind)]
pub fn set_waker(job: HandleId, wake: Function<'_, (), ()>) -> napi::Result<()> {
    let wake = wake.build_threadsafe_function::<()>().weak::<true>().max_queue_size::<1>().build()?;
    let Handle::Job(job) = handles::get(job)? else { return Err(unknown()) };
    let job = job.lock().map_err(|_| unknown())?;
    job.as_ref().ok_or_else(unknown)?.set_waker(move || {
        wake.call((), ThreadsafeFunctionCallMode::NonBlocking);
    });
    Ok(())
}

/// Node-API refuses every call that could run JavaScript once its worker is being terminated.
#[napi(catch_unwind)]
pub fn can_run_script(env: &Env) -> bool {
    env.create_uint32(0).and_then(|zero| env.strict_equals(zero, zero)).is_ok()
}

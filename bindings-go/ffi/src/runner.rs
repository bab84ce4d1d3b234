//! Runs one command for the host, and asks the host only for what cannot wait until the call returns.

use std::cell::{OnceCell, RefCell};
use std::{iter, panic::resume_unwind};

use dagstack_config::Environment;
use dagstack_config::host::{Argument, CallError, Command, HostTask, Progress, Reply, SourceIndex, TaskRunner};

use crate::output::{Output, Status};
use crate::{borrowed, input::Input};

/// The host's answer to a request. Its bytes stay valid until the next request.
#[repr(C)]
pub struct Answer {
    /// Null for no answer.
    pub data: *const u8,
    pub len: usize,
    /// The host's code panicked, so the call must end at once.
    pub panicked: bool,
}

/// Answers a request, and must not unwind. The request is one of these records:
/// - `Variables` (source, list of names), whose answer is the name and the value, as texts, of each that is set;
/// - `VariableNames` (source), whose answer is an empty text and then each name;
/// - the task `ValidateConverted`, whose answer is an argument.
pub type Callback = Option<unsafe extern "C" fn(context: usize, request: *const u8, len: usize) -> Answer>;

/// The host, for the length of one call.
pub struct Runner {
    variables: Variables,
    /// The tasks that have no outcome, which the host runs after the call.
    deferred: RefCell<Vec<HostTask>>,
}

impl Runner {
    /// # Safety
    /// `callback` can be called with `context` for as long as the result lives.
    pub unsafe fn new(callback: Callback, context: usize) -> Runner {
        Runner {
            variables: Variables { callback, context, source: None, next: OnceCell::new() },
            deferred: RefCell::default(),
        }
    }

    pub fn call(&self, name: &str, arguments: Vec<Argument>, may_block: bool, out: &mut Output) -> Status {
        let mut progress = self.begin(name, arguments);
        let (status, results) = loop {
            let goes_on = may_block && self.deferred.borrow().is_empty();
            progress = match progress {
                Progress::Done(Ok(reply)) => break (Status::Done, [Some(reply), None]),
                Progress::Done(Err(error)) => break (Status::Failed, [Some(error.into()), None]),
                Progress::Tasks(tasks, job) if goes_on && tasks.is_empty() => job.resume(Vec::new(), self),
                Progress::Tasks(tasks, job) => break (Status::Tasks, [Some(job.into()), Some(tasks.into())]),
                Progress::Block(job) | Progress::Wait(job) if goes_on => {
                    job.wait();
                    job.resume(Vec::new(), self)
                }
                Progress::Block(job) | Progress::Wait(job) => break (Status::Blocked, [Some(job.into()), None]),
            }
        };
        out.reply(self.deferred.take().into());
        results.into_iter().flatten().for_each(|result| out.reply(result));
        status
    }

    fn begin(&self, name: &str, mut arguments: Vec<Argument>) -> Progress {
        if let ("resume", Some(Argument::Handle(handle))) = (name, arguments.first())
            && let Some(job) = handle.take_job()
        {
            job.wait();
            return job.resume(arguments.split_off(1), self);
        }
        // Go's types are right, so an argument that is wrong made no tree, and that error names the place.
        let refusal = arguments.iter().find_map(|argument| match argument {
            Argument::Error(error) => Some(error.clone()),
            _ => None,
        });
        match (Command::call_linked(name, arguments, self), refusal) {
            (Progress::Done(Err(CallError::Argument(_))), Some(refusal)) => Progress::Done(Err(refusal.into())),
            (progress, _) => progress,
        }
    }
}

impl TaskRunner for Runner {
    fn environment(&self, source: Option<SourceIndex>) -> &dyn Environment {
        let mut known = &self.variables;
        while known.source != source {
            known = known.next.get_or_init(|| Box::new(Variables { source, next: OnceCell::new(), ..self.variables }));
        }
        known
    }

    fn run(&self, task: HostTask) -> Argument {
        let HostTask::ValidateConverted(id, section) = task else {
            self.deferred.borrow_mut().push(task);
            return Argument::NOTHING;
        };
        let read = |mut answer: Input| answer.arguments(&mut iter::empty()).ok()?.pop();
        self.variables.ask("ValidateConverted", [id.into(), section.into()], read).unwrap_or(Argument::NOTHING)
    }
}

/// The host's variables for one source. Those asked for so far form a chain, so that each can be lent out.
struct Variables {
    callback: Callback,
    context: usize,
    source: Option<SourceIndex>,
    next: OnceCell<Box<Variables>>,
}

impl Variables {
    fn ask<T>(&self, name: &str, fields: [Reply; 2], read: impl FnOnce(Input) -> Option<T>) -> Option<T> {
        let mut request = Output::default();
        request.record(name, fields);
        let (request, _) = request.finish();
        // SAFETY: promised to `Runner::new`.
        let answer = unsafe { self.callback?(self.context, request.as_ptr(), request.len()) };
        if answer.panicked {
            // To go on without the answer could apply a wrong value. `dsc_call` catches this.
            resume_unwind(Box::new(()));
        }
        // SAFETY: an answer stays valid until the next request, and `read` makes none.
        read(Input(unsafe { borrowed(answer.data, answer.len) }))
    }
}

impl Environment for Variables {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.get_each(&[name.into()]).pop()?
    }

    /// A call into Go costs far more than a look-up, so one serves them all.
    fn get_each(&self, names: &[String]) -> Vec<Option<Vec<u8>>> {
        let asked = Reply::List(names.iter().map(|name| name.as_str().into()).collect());
        let values = self.ask("Variables", [self.source.into(), asked], |mut answer| {
            let mut set = iter::from_fn(|| Some((answer.bytes().ok()?, answer.bytes().ok()?))).peekable();
            let value = |name: &String| Some(set.next_if(|(next, _)| *next == name.as_bytes())?.1.to_vec());
            Some(names.iter().map(value).collect())
        });
        values.unwrap_or_else(|| vec![None; names.len()])
    }

    fn names(&self) -> Option<Vec<String>> {
        self.ask("VariableNames", [self.source.into(), Reply::Nothing], |mut answer| {
            answer.bytes().ok()?;
            Some(iter::from_fn(|| answer.label().ok().map(String::from)).collect())
        })
    }
}

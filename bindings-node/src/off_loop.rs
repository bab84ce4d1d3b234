//! Work that may block, run on Node's thread pool.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::{AsyncTask, ToNapiValue, TypeName};
use napi::{Env, Task};

pub struct OffLoop<T>(Option<Box<dyn FnOnce() -> T + Send>>);

/// A promise of what `work` gives.
pub fn off_loop<T>(work: impl FnOnce() -> T + Send + 'static) -> AsyncTask<OffLoop<T>>
where
    T: ToNapiValue + TypeName + Send + 'static,
{
    AsyncTask::new(OffLoop(Some(Box::new(work))))
}

impl<T: ToNapiValue + TypeName + Send + 'static> Task for OffLoop<T> {
    type Output = T;
    type JsValue = T;

    fn compute(&mut self) -> napi::Result<T> {
        catch_unwind(AssertUnwindSafe(|| self.0.take().expect("a task runs once")()))
            .map_err(|_| napi::Error::from_reason("the core panicked while it read a source"))
    }

    fn resolve(&mut self, _: Env, output: T) -> napi::Result<T> {
        Ok(output)
    }
}

//! The host's name, and how this process ends. It is apart from the core because the system's calls need `unsafe`.

mod notice;
#[cfg(unix)]
mod unix;

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use dagstack_engine::{
    sync::{PerProcess, lock},
    task::Worker,
};
use once_cell::race::OnceBox;

pub use self::notice::EndNotice;
use self::notice::PATIENCE;

/// Whether [`EndNotice::Exit`] comes with the status. Only glibc gives it to a library.
pub const KNOWS_EXIT_STATUS: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

pub trait Listener: Send + Sync {
    /// Starts what has to be done, without waiting for it.
    fn hear(&self, notice: EndNotice);

    /// Waits until that is done, but not past `deadline`.
    fn finish(&self, deadline: Instant);
}

#[derive(Default)]
struct Listeners {
    members: Vec<Arc<dyn Listener>>,
    /// The thread that passes signals on. It ends with the last member.
    thread: Option<Worker>,
}

struct Membership(Arc<dyn Listener>);

/// Tells `listener` of this process's end, until the result is dropped. A forked child has no listeners.
pub fn listen(listener: Arc<dyn Listener>) -> Worker {
    let listeners = listeners();
    let mut listeners = lock(&listeners);
    listeners.members.push(listener.clone());
    #[cfg(unix)]
    if listeners.thread.is_none() {
        listeners.thread = unix::watch(tell).ok();
    }
    Box::new(Membership(listener))
}

pub fn host_name() -> Option<String> {
    #[cfg(unix)]
    return unix::host_name();
    #[cfg(not(unix))]
    std::env::var("COMPUTERNAME").ok()
}

fn listeners() -> Arc<Mutex<Listeners>> {
    // It is made without a lock, which a forked child could inherit.
    static LISTENERS: OnceBox<PerProcess<Mutex<Listeners>>> = OnceBox::new();
    LISTENERS.get_or_init(Box::default).get()
}

#[cfg_attr(not(unix), expect(dead_code))]
fn tell(notice: EndNotice) {
    let (members, deadline) = (lock(&listeners()).members.clone(), Instant::now() + PATIENCE);
    members.iter().for_each(|member| member.hear(notice));
    members.iter().for_each(|member| member.finish(deadline));
}

impl Drop for Membership {
    fn drop(&mut self) {
        let listeners = listeners();
        let mut listeners = lock(&listeners);
        listeners.members.retain(|member| !Arc::ptr_eq(member, &self.0));
        let thread = if listeners.members.is_empty() { listeners.thread.take() } else { None };
        // The thread may be waiting for this lock.
        drop(listeners);
        drop(thread);
    }
}

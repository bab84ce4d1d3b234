//! Takes a lease again when its file has been replaced, as it is when the directory is restored or made anew.

use std::{
    io,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use dagstack_engine::{
    live::watch::STEADY,
    sync::lock,
    task::{Signal, Task, Worker},
};

use super::{Folder, leases::Locks};

const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// One thread for all of a store's leases in this process. It ends with the last of them.
pub(super) struct LeaseRenewer {
    holds: Holds,
    _task: Task,
}

type Holds = Arc<Mutex<Vec<Weak<Hold>>>>;

struct Hold {
    ids: Vec<String>,
    locks: Mutex<Locks>,
}

pub(super) fn hold(folder: &Arc<Folder>, ids: &[String]) -> io::Result<Worker> {
    let hold = Arc::new(Hold { ids: ids.to_vec(), locks: Locks::take(&folder.dot_folder, ids)?.into() });
    let memory = folder.memory.get();
    let mut running = lock(&memory.lease_renewer);
    let renewer = running.upgrade().map_or_else(|| LeaseRenewer::start(folder.clone()), Ok)?;
    *running = Arc::downgrade(&renewer);
    lock(&renewer.holds).push(Arc::downgrade(&hold));
    Ok(Box::new((hold, renewer)))
}

impl LeaseRenewer {
    fn start(folder: Arc<Folder>) -> io::Result<Arc<LeaseRenewer>> {
        let holds = Holds::default();
        let renewed = holds.clone();
        let task = Task::spawn("dagstack-lease", move |signal| renew(&folder, &renewed, signal))?;
        Ok(Arc::new(LeaseRenewer { holds, _task: task }))
    }
}

fn renew(folder: &Folder, holds: &Holds, signal: &Signal) {
    while signal.sleep(CHECK_INTERVAL) {
        lock(holds).retain(|hold| hold.strong_count() > 0);
        let mut lost = lock(holds).clone();
        lost.retain(|hold| hold.upgrade().is_some_and(|hold| !lock(&hold.locks).are_in_place()));
        // Whoever is removing or restoring the directory must be left to finish.
        if lost.is_empty() || !signal.sleep(STEADY) || !folder.is_whole() {
            continue;
        }
        for hold in lost.iter().filter_map(Weak::upgrade) {
            // After a failure, the next check tries again.
            if let Ok(locks) = Locks::take(&folder.dot_folder, &hold.ids) {
                *lock(&hold.locks) = locks;
            }
        }
    }
}

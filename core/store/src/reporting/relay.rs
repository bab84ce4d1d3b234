//! Keeps the reports of a server's clients in the store, where the other servers and the command line find them.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use dagstack_engine::{
    sync::lock,
    task::{Signal, Task},
};

use crate::{
    Result, StoreError,
    backend::Backend,
    fleet::{
        Ending,
        report::{KEPT_FOR, Ledger, Report, Roster},
    },
    queue::Warnings,
};

const MOST_INSTANCES: usize = 20_000;
const MOST_BYTES: usize = 32 * 1024 * 1024;
/// Reports that come faster than this are stored together.
const SHORTEST_GAP: Duration = Duration::from_millis(25);
/// Time is counted in ticks of the relay's thread, so that a server which was paused blames no client for it.
const TICK: Duration = Duration::from_millis(250);
/// How long an instance may go without an open request.
const GRACE_TICKS: u64 = 16;
const KEPT_TICKS: u64 = (KEPT_FOR.as_millis() / TICK.as_millis()) as u64;
/// Ended instances are removed together, since a directory writes all the reports afresh for that.
const TICKS_BETWEEN_REMOVALS: u64 = 20;

/// The reports of one server's clients.
pub struct Relay {
    guests: Arc<Mutex<Guests>>,
    writes: Arc<AtomicU64>,
    thread: Mutex<Option<Task>>,
}

/// An instance counts as running while it has one of these, and for a moment after.
pub struct Visit {
    guests: Arc<Mutex<Guests>>,
    key: String,
}

#[derive(Default)]
struct Guests {
    by_key: foldhash::HashMap<String, Guest>,
    bytes: usize,
    tick: u64,
    /// The keys whose reports the thread has yet to take.
    changed: foldhash::HashSet<String>,
}

struct Guest {
    report: Arc<Report>,
    /// That of its last request, which is later than the stored report's if nothing has changed.
    sequence: u64,
    bytes: usize,
    visits: usize,
    /// The tick at which it was last here.
    seen: u64,
}

impl Relay {
    pub(crate) fn start(backend: Arc<dyn Backend>, warnings: Warnings) -> Result<Relay> {
        let (guests, writes) = <(Arc<Mutex<Guests>>, Arc<AtomicU64>)>::default();
        let (shared, count) = (guests.clone(), writes.clone());
        let thread = Task::spawn("dagstack-relay", move |signal| run(&*backend, &shared, &count, &warnings, signal));
        Ok(Relay { guests, writes, thread: Mutex::new(Some(thread.map_err(StoreError::adapter)?)) })
    }

    /// Takes a report, unless the server holds too many. It does not block.
    pub fn admit(&self, report: Report) -> Result<Visit> {
        let (key, bytes) = (report.key.clone(), report.json().len());
        if lock(&self.guests).admit(report, bytes)? {
            lock(&self.thread).iter().for_each(Task::poke);
        }
        Ok(Visit { guests: self.guests.clone(), key })
    }

    /// A count that rises whenever reports have been stored.
    pub fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    /// Stores what is left. The clients that are still running are then not known to have ended.
    pub fn close(&self) {
        let thread = lock(&self.thread).take();
        drop(thread);
    }
}

fn run(backend: &dyn Backend, guests: &Mutex<Guests>, writes: &AtomicU64, warnings: &Warnings, signal: &Signal) {
    let (mut ledger, mut roster) = (Ledger::default(), None::<Box<dyn Roster>>);
    let (mut ticked_at, mut has_warned, mut goes_on) = (Instant::now(), false, true);
    while goes_on {
        goes_on = signal.sleep(TICK);
        let mut guests = lock(guests);
        if ticked_at.elapsed() >= TICK {
            ticked_at = Instant::now();
            guests.tick();
        }
        for key in std::mem::take(&mut guests.changed) {
            match guests.by_key.get(&key) {
                Some(guest) => ledger.put(guest.report.clone()),
                None => ledger.remove(&key),
            }
        }
        drop(guests);
        if roster.is_none() && ledger.reports.is_empty() {
            continue;
        }
        match roster.get_or_insert_with(|| backend.roster("")).sync(&ledger) {
            Ok(()) if ledger.changed.is_empty() => {}
            Ok(()) => {
                ledger.changed.clear();
                writes.fetch_add(1, Relaxed);
                std::thread::sleep(SHORTEST_GAP);
            }
            Err(error) if error.is_outage || std::mem::replace(&mut has_warned, true) => {}
            Err(error) => warnings.send(format!("the clients' reports cannot be stored: {}", error.message)),
        }
    }
}

impl Guests {
    /// Says whether there is something new to store.
    fn admit(&mut self, mut report: Report, bytes: usize) -> Result<bool> {
        let (key, sequence) = (report.key.clone(), report.sequence);
        if let Some(known) = self.by_key.get_mut(&key) {
            report.sequence = known.report.sequence;
            // After a gap in the numbers, another server may have stored a report that this one must supersede.
            if sequence <= known.sequence || (sequence - 1 == known.sequence && report == *known.report) {
                (known.sequence, known.visits) = (known.sequence.max(sequence), known.visits + 1);
                return Ok(false);
            }
        }
        if !self.has_room(&key, bytes) {
            self.remove(|guest| guest.report.is_last());
        }
        if !self.has_room(&key, bytes) {
            return Err(StoreError::adapter("the server holds its limit of 20,000 reports or 32 MiB of them"));
        }
        let (visits, freed) = self.by_key.get(&key).map_or((0, 0), |known| (known.visits, known.bytes));
        let report = Arc::new(Report { sequence, ..report });
        self.by_key.insert(key.clone(), Guest { report, sequence, bytes, visits: visits + 1, seen: self.tick });
        self.bytes = self.bytes - freed + bytes;
        self.changed.insert(key);
        Ok(true)
    }

    fn has_room(&self, key: &str, bytes: usize) -> bool {
        match self.by_key.get(key) {
            Some(known) => self.bytes - known.bytes + bytes <= MOST_BYTES,
            None => self.bytes + bytes <= MOST_BYTES && self.by_key.len() < MOST_INSTANCES,
        }
    }

    fn tick(&mut self) {
        self.tick += 1;
        let now = self.tick;
        for (key, guest) in &mut self.by_key {
            if guest.visits == 0 && now - guest.seen > GRACE_TICKS && !guest.report.is_last() {
                guest.report = Arc::new(Report::clone(&guest.report).gone());
                self.changed.insert(key.clone());
            }
        }
        if now.is_multiple_of(TICKS_BETWEEN_REMOVALS) {
            // An instance that moved to another server looks crashed here, so its real end must be kept for longer.
            let kept = |guest: &Guest| KEPT_TICKS + if guest.report.ended == Some(Ending::Exited) { 120 } else { 0 };
            self.remove(|guest| now - guest.seen > kept(guest));
        }
    }

    /// Removes these guests, of those that have no open request.
    fn remove(&mut self, is_due: impl Fn(&Guest) -> bool) {
        for (key, guest) in self.by_key.extract_if(|_, guest| guest.visits == 0 && is_due(guest)) {
            self.bytes -= guest.bytes;
            self.changed.insert(key);
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let guests = &mut *lock(&self.guests);
        if let Some(guest) = guests.by_key.get_mut(&self.key) {
            (guest.visits, guest.seen) = (guest.visits - 1, guests.tick);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(key: usize, sequence: u64) -> Report {
        Report { key: key.to_string(), sequence, ..Report::default() }
    }

    fn leave(guests: &mut Guests, key: &str) {
        let guest = guests.by_key.get_mut(key).unwrap();
        (guest.visits, guest.seen) = (0, guests.tick);
    }

    #[test]
    fn only_news_is_stored_and_a_late_report_undoes_nothing() {
        let mut guests = Guests::default();
        let renamed = |sequence| Report { name: "new".into(), ..report(1, sequence) };
        let sent = [report(1, 1), report(1, 2), renamed(3), report(1, 2), renamed(4), renamed(6)];
        assert_eq!(sent.map(|report| guests.admit(report, 1).unwrap()), [true, false, true, false, false, true]);
        assert_eq!(*guests.by_key["1"].report, renamed(6));
    }

    #[test]
    fn an_absent_instance_has_crashed_until_it_returns_and_is_forgotten_in_the_end() {
        let mut guests = Guests::default();
        let ending_after = |guests: &mut Guests, ticks| {
            (0..ticks).for_each(|_| guests.tick());
            guests.by_key.get("1").map(|guest| guest.report.ended)
        };
        guests.admit(report(1, 1), 1).unwrap();
        assert_eq!(ending_after(&mut guests, 2 * KEPT_TICKS), Some(None));
        leave(&mut guests, "1");
        assert_eq!(ending_after(&mut guests, GRACE_TICKS), Some(None));
        assert_eq!(ending_after(&mut guests, 1), Some(Some(Ending::Crashed)));
        assert!(guests.admit(report(1, 2), 1).unwrap());
        assert_eq!(ending_after(&mut guests, 1), Some(None));
        leave(&mut guests, "1");
        assert_eq!((ending_after(&mut guests, KEPT_TICKS + TICKS_BETWEEN_REMOVALS), guests.bytes), (None, 0));
    }

    #[test]
    fn a_full_server_makes_room_only_by_forgetting_ended_instances() {
        for (count, bytes) in [(MOST_INSTANCES, 1), (64, MOST_BYTES / 64)] {
            let mut guests = Guests::default();
            (0..count).for_each(|key| assert!(guests.admit(report(key, 1), bytes).unwrap()));
            assert!(guests.admit(report(count, 1), bytes).unwrap_err().message.contains("limit"));
            assert!(guests.admit(report(0, 2).gone(), bytes).unwrap());
            leave(&mut guests, "0");
            assert!(guests.admit(report(count, 1), bytes).unwrap());
            assert_eq!(guests.by_key.len(), count);
        }
    }
}

//! The C interface, with valid pointers and any arguments in any order. The input is a program, one call a line:
//! an operation, three digits for the registers of its subject, its other object and its result, and its arguments.
//! A line that names a request sets the host's answer to it instead, and `Free` frees a register.

#![no_main]

mod abi;
mod wire;

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    fs, ptr,
    sync::LazyLock,
};

use abi::{Answer, Bytes, OPS, Object, REQUESTS, Reply, code};
use dagstack_config_fuzz::mock::Mock;
use tempfile::NamedTempFile;
use wire::{Results, encode};

/// The operations that take no path and no address. Those that do get theirs from [`Machine::description`].
/// One that is in neither place is not run, as it might open what the input names.
const SELF_CONTAINED: &str = "Has Get GetString GetInt GetNumber GetBool GetDuration GetList Scope Snapshot Explain \
    SourceIds NewShape Section SectionError NewTree FeedTree NewLoader AddTree FinishLoad Unresolved SourceFailed \
    ChangedKey CanonicalJson IsSecretField MaskValue Start NewerView Fetch Stamp Offer TryReload Supply NewEdits Set \
    Unset Reset ApplyEdits Wait ApplyWatched Subscribe Unsubscribe NextEvent Side Scrub Status Close LogIn \
    ResolveSecret ResolveVariable AddSecretSource SecretsInUse FetchSecrets ApplySecrets ResolveWanted OpenFlags \
    FlagSnapshot CheckFlag ListFlags SetFlag KillFlag FlagReasons AddStoreSecrets OpenStore StoreRegister StoreGet \
    StoreEntry StoreSet StoreList StoreSchema StoreDelete StoreHistory StoreRollback CloseStore StoreListen \
    NextStoreEvent StopListening ScrubValues StoreWarnings WaitForWarnings TakeWarnings";
const DESCRIBED: [&str; 4] = ["AddSource", "SourceId", "NewBackend", "NewStoreOptions"];

/// It has the fields of Vault's reply and of each of a store's.
const ANY_REPLY: &str = concat!(
    "200\n\n",
    r#"{"data": {"data": {"password": "p"}}, "id": "app", "name": "", "description": "", "metadata": null, "#,
    r#""schema": null, "revision": 1, "updated_at": 1, "updated_by": "", "value": {"a": "${A:1}"}, "entries": [], "#,
    r#""revisions": [], "latest": 1}"#,
);
const FIRST_EVENT: &str = "200\n\nevent: sync\ndata: {\"revisions\": {}}\n\n";

static MOCK: LazyLock<Mock> = LazyLock::new(Mock::http);
static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, "a: {b: '${A:-1}', password: '${secret:env:A:-p}'}").unwrap();
    file
});
static RUN: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let is_known = |op: &&str| DESCRIBED.contains(op) || SELF_CONTAINED.split(' ').any(|known| known == *op);
    let (run, left_out): (Vec<_>, Vec<_>) = OPS.iter().copied().partition(is_known);
    assert!(left_out.is_empty(), "say whether these take a path or an address: {left_out:?}");
    run
});

libfuzzer_sys::fuzz_target!(|program: &[u8]| {
    let mut machine = Machine { registers: [Object::NULL; 10], host: Host::default() };
    for line in program.split(|byte| *byte == b'\n').take(64) {
        let mut words = line.split(|byte| *byte == b' ');
        let (name, registers) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let register = |at: usize| registers.get(at).map_or(0, |digit| usize::from(digit.wrapping_sub(b'0')) % 10);
        machine.step(name, [0, 1, 2].map(register), encode(words));
    }
});

/// Register 0 is always null.
struct Machine {
    registers: [Object; 10],
    host: Host,
}

#[derive(Default)]
struct Host {
    /// By request: the bytes, the register of the object, and whether to report a panic.
    answers: [Option<(Vec<u8>, usize, bool)>; 16],
    /// The last answer, which the next request frees.
    lent: RefCell<Box<[u8]>>,
    has_panicked: Cell<bool>,
}

impl Machine {
    fn step(&mut self, name: &[u8], [subject, other, result]: [usize; 3], arguments: Vec<u8>) {
        let spelled = str::from_utf8(name).unwrap_or_default();
        if let Some(request) = code(&REQUESTS, spelled).filter(|_| !RUN.contains(&spelled)) {
            return self.host.answers[usize::from(request)] = Some((arguments, subject, other == 9));
        }
        if spelled == "Free" {
            return self.registers[subject] = Object::NULL;
        }
        let by_chance = || RUN[name.iter().map(|byte| usize::from(*byte)).sum::<usize>() % RUN.len()];
        let op = RUN.iter().copied().find(|op| *op == spelled).unwrap_or_else(by_chance);
        let described = self.description(op, other, result);
        let objects = [&self.registers[subject], described.as_ref().unwrap_or(&self.registers[other])];
        if !self.prepare(op, objects[0]) {
            return;
        }
        let reply = self.call(op, objects, &arguments);
        self.check(op, objects[0], &arguments, &reply);
        if result != 0 && !reply.object.0.is_null() {
            self.registers[result] = reply.object;
        }
    }

    fn call(&self, op: &str, objects: [&Object; 2], arguments: &[u8]) -> Reply {
        let host = Some((answer as abi::Callback, ptr::from_ref(self).expose_provenance()));
        self.host.has_panicked.set(false);
        unsafe { abi::call(op, objects.map(|object| object.0.cast_const()), arguments, host) }
    }

    /// Takes the place of the program's own tree, where that would say what to open.
    fn description(&self, op: &str, other: usize, choice: usize) -> Option<Object> {
        if !DESCRIBED.contains(&op) {
            return None;
        }
        let (url, file) = (&MOCK.url, FILE.path().display());
        let fields = match op {
            "NewBackend" => format!(
                "Key 'kind String 'vault Key 'addr String '{url} \
                 Key 'auth Map Key 'kind String 'token Key 'token String 't End"
            ),
            "NewStoreOptions" => format!("Key 'location String '{url} Key 'queue_warnings True"),
            // A backend or a store is a source too, and only those two answer these calls.
            _ if ["LogIn", "StoreWarnings"].iter().any(|probe| self.accepts(probe, &self.registers[other])) => {
                return None;
            }
            _ if choice.is_multiple_of(2) => "Key 'kind String 'env Key 'prefix String 'APP_".into(),
            _ => format!("Key 'kind String 'file Key 'path String '{file} Key 'interpolate True"),
        };
        let tree = self.call("NewTree", [&Object::NULL; 2], &[]).object;
        let value = encode(format!("Map {fields} End").split(' ').map(str::as_bytes));
        assert!(!self.call("FeedTree", [&tree, &Object::NULL], &value).failed);
        Some(tree)
    }

    fn accepts(&self, op: &str, subject: &Object) -> bool {
        !self.call(op, [subject, &Object::NULL], &[]).failed
    }

    /// Sees to it that the call does not block. `false` if it would.
    fn prepare(&self, op: &str, subject: &Object) -> bool {
        MOCK.play([if op == "StoreListen" { FIRST_EVENT } else { ANY_REPLY }]);
        match op {
            "Wait" => self.accepts("Close", subject),
            "NextStoreEvent" => self.accepts("StopListening", subject),
            "WaitForWarnings" => !self.accepts("TakeWarnings", subject),
            _ => true,
        }
    }

    fn check(&self, op: &str, subject: &Object, arguments: &[u8], reply: &Reply) {
        let mut results = Results(&reply.bytes);
        assert!(reply.failed || !self.host.has_panicked.get(), "{op} went on after the host's panic");
        if reply.failed {
            let details = results.error();
            assert!(reply.object.0.is_null() && results.0.is_empty());
            assert!(self.host.has_panicked.get() || details != "internal error: the native library panicked");
        } else if (op.starts_with("Get") || matches!(op, "Snapshot" | "MaskValue")) && !reply.bytes.is_empty() {
            results.value();
            assert!(results.0.is_empty());
        } else if op == "CanonicalJson" {
            let json = serde_json::from_str::<serde::de::IgnoredAny>(results.text());
            assert!(json.is_ok(), "{json:?}");
        }
        if let ("CheckFlag", [len @ ..0x80, rest @ ..]) = (op, arguments)
            && let Some((key, [len @ ..0x80, rest @ ..])) = rest.split_at_checked(usize::from(*len))
            && let Some(customer_id) = rest.get(..usize::from(*len))
        {
            assert_eq!(subject.decides(key, customer_id), !reply.failed);
        }
    }
}

unsafe extern "C" fn answer(context: usize, request: u8, object: *const c_void, arguments: Bytes) -> Answer {
    let Machine { registers, host } = unsafe { &*ptr::with_exposed_provenance(context) };
    // A validator reads the candidate that it is lent.
    drop(unsafe { (arguments.to_vec(), abi::call("Snapshot", [object, ptr::null()], &[0], None)) });
    let Some((bytes, register, panicked)) = &host.answers[usize::from(request)] else {
        return Answer { bytes: Bytes { data: ptr::null(), len: 0 }, object: ptr::null(), panicked: false };
    };
    host.has_panicked.set(host.has_panicked.get() || *panicked);
    host.lent.replace(bytes.as_slice().into());
    let bytes = Bytes { data: host.lent.borrow().as_ptr(), len: bytes.len() };
    Answer { bytes, object: registers[*register].0, panicked: *panicked }
}

//! The C interface, with valid pointers and any arguments in any order. The input is a program, one call a line: a
//! command or a read, a digit for the register of its result, one for the register of each of its objects, and its
//! arguments. A line that names a request sets the host's answer to it instead, `Outcome` sets what every task gives,
//! `Feed` adds to a tree, and `Free` frees a register.

#![no_main]

mod abi;
mod wire;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    fs, ptr, slice,
    sync::LazyLock,
};

use abi::{Answer, Object, READS, Reply, code};
use dagstack_config_fuzz::mock::Mock;
use tempfile::NamedTempFile;
use wire::{Results, encode};

/// The commands that take no path and no address. Any other is run only through [`described`], as it might open what
/// the input names. `resume` is left out because a job that was started in the background waits for ever.
const SELF_CONTAINED: &str = "vault_source source_failure log_in resolve_secret resolve_variable start reader reload \
    refresh_secrets source_changed set unset reset override restore status close on_change on_section_change \
    on_flags_change unsubscribe explain snapshot source_ids scope scrub shape refuse_section flags list_flags set_flag \
    kill_flag resolve_flag mask_if_needed canonical_json store_register store_get store_entry store_set \
    store_list store_schema store_delete store_history store_rollback store_source store_subscribe store_unsubscribe \
    store_close";
const SETTINGS: [&str; 4] = ["Variable", "VariableNames", "ValidateConverted", "Outcome"];
/// A command that has not ended after this many steps is abandoned.
const STEPS: usize = 32;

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

libfuzzer_sys::fuzz_target!(init: { abi::dsc_link_store(); abi::dsc_link_vault_source(); }, |program: &[u8]| {
    let mut machine = Machine::default();
    for line in program.split(|byte| *byte == b'\n').take(64) {
        let mut words = line.split(|byte| *byte == b' ');
        let name = String::from_utf8_lossy(words.next().unwrap_or_default());
        let digits = words.next().unwrap_or_default().iter();
        let registers: Vec<_> = digits.map(|digit| usize::from(digit.wrapping_sub(b'0')) % 10).collect();
        let (result, objects) = registers.split_first().unwrap_or((&0, &[]));
        machine.run(&name, *result, objects, encode(words));
    }
});

/// The arguments of a command that says what to open, in place of the program's own.
fn described(command: &str) -> Option<Vec<u8>> {
    let (url, file) = (&MOCK.url, FILE.path().display());
    let own = "( Map Key 'kind String 'own Key 'id String 'own Key 'interpolate True Key 'watchable True End )";
    let arguments = match command {
        "secret_source" => format!(
            "( Map Key 'kind String 'vault Key 'addr String '{url} \
             Key 'auth Map Key 'kind String 'token Key 'token String 't End End )"
        ),
        "store_open" => format!("( Map Key 'location String '{url} End ) Variables 'A '1 '"),
        "load_tree" => format!("( True ) {own}"),
        "load" => format!(
            "( Map Key 'frozen List String 'z End End ) {own} \
             ( Map Key 'kind String 'own_secrets Key 'scheme String 'own Key 'id String 'id End ) \
             ( Map Key 'kind String 'file Key 'path String '{file} Key 'interpolate True End ) \
             ( Map Key 'kind String 'env Key 'prefix String 'APP_ End )"
        ),
        _ => return None,
    };
    Some(words(&arguments))
}

fn words(text: &str) -> Vec<u8> {
    encode(text.split(' ').map(str::as_bytes))
}

/// Register 0 is always empty.
#[derive(Default)]
struct Machine {
    registers: [Object; 10],
    /// By request: the bytes of the answer, and whether to report a panic.
    settings: HashMap<String, (Vec<u8>, bool)>,
    /// The last answer, which the next request frees.
    lent: RefCell<Box<[u8]>>,
    has_panicked: Cell<bool>,
}

impl Machine {
    fn run(&mut self, name: &str, result: usize, objects: &[usize], arguments: Vec<u8>) {
        let object = |at: usize| &self.registers[objects.get(at).copied().unwrap_or(0)];
        self.has_panicked.set(false);
        let mut reply = match (name, code(&READS, name)) {
            ("Free", _) => return self.registers[result] = Object::default(),
            _ if SETTINGS.contains(&name) => return drop(self.settings.insert(name.into(), (arguments, result == 9))),
            ("Feed", _) => object(0).feed(&arguments),
            (_, Some(read)) => {
                let reply = object(0).read(read, object(1), &arguments, objects.len() as u64 / 3);
                if name == "CheckFlag" && object(0).decides(&arguments, b"") {
                    assert_eq!(reply.status, "Done");
                }
                reply
            }
            _ => self.command(name, objects, arguments),
        };
        self.check(&reply);
        if let Some(made) = reply.objects.pop().filter(|_| result != 0 && reply.status == "Done") {
            self.registers[result] = made;
        }
    }

    fn command(&self, name: &str, objects: &[usize], mut arguments: Vec<u8>) -> Reply {
        let known: Vec<_> = SELF_CONTAINED.split(' ').collect();
        let name = match described(name) {
            Some(own) => {
                // A load may add the program's objects, which name nothing new.
                arguments = [own, words("Object").repeat(objects.len())].concat();
                name
            }
            None if known.contains(&name) => name,
            None => known[name.bytes().map(usize::from).sum::<usize>() % known.len()],
        };
        let objects: Vec<_> = objects.iter().map(|at| &self.registers[*at]).collect();
        MOCK.play([if name == "store_subscribe" { FIRST_EVENT } else { ANY_REPLY }]);
        let mut reply = self.call(name, &objects, &arguments);
        for _ in 0..STEPS {
            let outcome = match (reply.status, self.settings.get("Outcome")) {
                ("Tasks", Some((outcome, _))) => outcome.as_slice(),
                ("Tasks" | "Blocked", _) => &[],
                _ => break,
            };
            self.check(&reply);
            // Any other object is a job to start, and those are dropped.
            let job = &reply.objects[Results(&reply.bytes).job(reply.objects.len())];
            reply = self.call("resume", &[job], &[&words("Object"), outcome].concat());
        }
        reply
    }

    fn call(&self, name: &str, objects: &[&Object], arguments: &[u8]) -> Reply {
        let command = [&words(&format!("'{name}")), arguments].concat();
        let reply = unsafe { abi::call(&command, objects, answer, ptr::from_ref(self).expose_provenance()) };
        assert!(reply.status == "Failed" || !self.has_panicked.get(), "{name} went on after the host's panic");
        reply
    }

    fn check(&self, reply: &Reply) {
        let texts = Results(&reply.bytes).texts(reply.objects.len());
        let has_crashed = reply.status == "Failed" && texts.contains(&"internal error: the native library panicked");
        assert!(self.has_panicked.get() || !has_crashed);
    }
}

unsafe extern "C" fn answer(context: usize, request: *const u8, len: usize) -> Answer {
    let machine: &Machine = unsafe { &*ptr::with_exposed_provenance(context) };
    let name = Results(unsafe { slice::from_raw_parts(request, len) }).texts(0)[0];
    let Some((bytes, panicked)) = machine.settings.get(name) else {
        return Answer { data: ptr::null(), len: 0, panicked: false };
    };
    machine.has_panicked.set(machine.has_panicked.get() || *panicked);
    machine.lent.replace(abi::exact(bytes));
    Answer { data: machine.lent.borrow().as_ptr(), len: bytes.len(), panicked: *panicked }
}

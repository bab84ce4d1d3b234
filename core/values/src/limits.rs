//! The bounds on what one source may hold. Input past one of them is a `parse_error`.

const MIB: usize = 1024 * 1024;

/// The size of one source's text.
pub const SOURCE_BYTES: usize = 64 * MIB;
/// Maps and lists inside one another, the root included.
pub const DEPTH: usize = 128;
/// Values that aliases, or variables, may add to one source.
pub const ADDED_NODES: usize = 1_000_000;
/// Text that aliases, or variables, may add to one source.
pub const ADDED_BYTES: usize = 64 * MIB;
/// Values in a tree built from a host language's objects, which can share parts without bound.
pub const HOST_NODES: usize = 4_000_000;

/// Conditions or operators inside one another in a flag, those of its segments and evaluators included.
pub const FLAG_DEPTH: usize = 64;
/// Rules, conditions and operators in one flag. A segment or an evaluator counts each time that it is used.
pub const FLAG_PARTS: usize = 10_000;
/// The work of one evaluation of JsonLogic: a step for each operator, each item of a list and each 16 bytes of text.
pub const FLAG_STEPS: usize = 1_000_000;

/// Maps and lists inside one another in an attribute. What a binding finds deeper counts as missing.
pub const ATTRIBUTE_DEPTH: usize = 16;
/// Values in one attribute, which may be an object that refers to itself. What comes after them counts as missing.
pub const ATTRIBUTE_NODES: usize = 100_000;

/// The size of a mounted secret's file.
pub const SECRET_BYTES: usize = MIB;

/// How much a value holds once every alias in it is expanded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub nodes: usize,
    pub bytes: usize,
}

impl Weight {
    pub fn add(&mut self, other: Weight) {
        self.nodes += other.nodes;
        self.bytes += other.bytes;
    }

    pub fn since(self, earlier: Weight) -> Weight {
        Weight { nodes: self.nodes - earlier.nodes, bytes: self.bytes - earlier.bytes }
    }

    /// Refuses a total that `cause` ("aliases", "variables") added past the limits.
    pub fn check_added(self, cause: &str) -> Result<(), String> {
        if self.nodes > ADDED_NODES {
            Err(format!("{cause} add more than the limit of {} nodes", grouped(ADDED_NODES)))
        } else if self.bytes > ADDED_BYTES {
            Err(format!("{cause} add more than the limit of {} MiB", ADDED_BYTES / MIB))
        } else {
            Ok(())
        }
    }
}

pub fn too_large() -> String {
    format!("the source is larger than the limit of {} MiB", SOURCE_BYTES / MIB)
}

pub fn secret_too_large() -> String {
    format!("the file is larger than the limit of {} MiB", SECRET_BYTES / MIB)
}

pub fn too_deep() -> String {
    format!("nesting is deeper than the limit of {DEPTH} levels")
}

pub(crate) fn too_many_flag_parts() -> String {
    format!("the rules have more than the limit of {} parts", grouped(FLAG_PARTS))
}

pub(crate) fn too_many_host_nodes() -> String {
    format!("the tree holds more than the limit of {} nodes", grouped(HOST_NODES))
}

fn grouped(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

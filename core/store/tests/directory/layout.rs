//! `set` keeps every line that it need not change, in generated files.

use dagstack_config::store::Registration;
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::site::*;

const ROUNDS: u64 = 600;

struct Line {
    text: String,
    /// The JSON pointer of the innermost value that it belongs to.
    owner: String,
    /// Whether that value's parts are on it too.
    holds_parts: bool,
    is_alias: bool,
}

#[derive(Default)]
struct File {
    random: Rng,
    lines: Vec<Line>,
    /// Each one's name and pointer, and whether it is a map's.
    anchors: Vec<(String, String, bool)>,
    /// Makes every key and scalar unlike the others, so that a change has one reading.
    count: u32,
}

fn is_within(pointer: &str, outer: &str) -> bool {
    format!("{pointer}/").starts_with(&format!("{outer}/"))
}

impl File {
    fn unique(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    fn chance(&mut self, one_in: u8) -> bool {
        self.random.u8(..one_in) == 0
    }

    fn push(&mut self, text: String, owner: &str, holds_parts: bool) {
        self.lines.push(Line { text, owner: owner.into(), holds_parts, is_alias: false });
    }

    fn remark(&mut self) -> String {
        if self.chance(2) { format!("  # é {}: - [", self.unique()) } else { String::new() }
    }

    fn scalar(&mut self) -> String {
        let n = self.unique();
        let forms = ["@", "@.5", "word@", "'it''s @'", "\"é # @\\n\"", "${VAR_@:x}", "!!str @", "0x@00000"];
        self.random.choice(forms).unwrap().replace('@', &n.to_string())
    }

    /// Writes a map's or a list's children. `lead` stands before the first, on its line.
    fn children(&mut self, pointer: &str, column: usize, is_map: bool, mut lead: Option<String>) {
        let margin = " ".repeat(column);
        let merged = self.anchors.iter().rev().find(|(.., is_map)| *is_map).map(|(name, ..)| name.clone());
        if let Some(name) = merged.filter(|_| is_map && lead.is_none() && self.chance(3)) {
            let text = format!("{margin}<<: *{name}");
            self.lines.push(Line { text, owner: pointer.into(), holds_parts: true, is_alias: true });
        }
        for at in 0..self.random.usize(1..5) {
            if lead.is_none() && self.chance(3) {
                let comment = if self.chance(3) { String::new() } else { format!("{margin}# note {}", self.unique()) };
                self.push(comment, pointer, false);
            }
            let start = lead.take().unwrap_or(margin.clone());
            if is_map {
                let key = format!("k{}", self.unique());
                let quote = if self.chance(5) { "\"" } else { "" };
                self.value(&format!("{pointer}/{key}"), column, format!("{start}{quote}{key}{quote}:"), true);
            } else {
                self.value(&format!("{pointer}/{at}"), column, format!("{start}-"), false);
            }
        }
    }

    fn value(&mut self, pointer: &str, column: usize, lead: String, has_key: bool) {
        let anchor = (has_key && self.chance(5)).then(|| format!("a{}", self.unique()));
        let head = anchor.iter().fold(lead.clone(), |lead, name| format!("{lead} &{name}"));
        let (remark, inner, is_map) = (self.remark(), " ".repeat(column + 2), self.chance(2));
        let [open, close] = if is_map { ['{', '}'] } else { ['[', ']'] };
        let item = |file: &mut File, at: usize| match is_map {
            true => {
                let n = file.unique();
                (format!("{pointer}/k{n}"), format!("k{n}: {}", file.scalar()))
            }
            false => (format!("{pointer}/{at}"), file.scalar()),
        };
        let form = self.random.u8(..if pointer.matches('/').count() < 4 { 11 } else { 7 });
        match form {
            0 if has_key && !self.anchors.is_empty() => {
                let text = format!("{lead} *{}{remark}", self.anchors[self.random.usize(..self.anchors.len())].0);
                return self.lines.push(Line { text, owner: pointer.into(), holds_parts: true, is_alias: true });
            }
            1 if has_key => self.push(format!("{head}{remark}"), pointer, true),
            2 => {
                let (style, n) = (self.random.choice(["|", "|-", ">", ">-"]).unwrap(), self.unique());
                let lines =
                    [format!("{head} {style}{remark}"), format!("{inner}text {n}"), String::new(), inner + "# text"];
                lines.into_iter().for_each(|line| self.push(line, pointer, true));
            }
            3 => {
                let items: Vec<_> = (0..self.random.usize(1..4)).map(|at| item(self, at).1).collect();
                self.push(format!("{head} {open} {} {close}{remark}", items.join(" , ")), pointer, true);
            }
            4 => {
                self.push(format!("{head} {open}{remark}"), pointer, false);
                for at in 0..self.random.usize(1..4) {
                    let ((owner, text), remark) = (item(self, at), self.remark());
                    self.push(format!("{inner}  {text},{remark}"), &owner, true);
                }
                self.push(format!("{inner}{close}"), pointer, false);
            }
            7.. if !has_key && self.chance(2) => self.children(pointer, column + 2, is_map, Some(lead + " ")),
            7.. => {
                self.push(format!("{head}{remark}"), pointer, false);
                let step = if has_key && !is_map && self.chance(2) { 0 } else { self.random.usize(1..5) };
                self.children(pointer, column + step, is_map, None);
            }
            _ => {
                let text = format!("{head}   {}{remark}", self.scalar());
                self.push(text, pointer, true);
            }
        }
        self.anchors.extend(anchor.map(|name| (name, pointer.into(), is_map && matches!(form, 3 | 4 | 7..))));
    }

    fn new_value(&mut self) -> Json {
        let n = self.unique();
        let values = [
            json!(n),
            json!(format!("${{NEW_{n}:a, b}}")),
            json!(format!("two\nlines: #{n}")),
            json!([n, {"deep": [true]}]),
            json!({format!("new {n}"): {"a": [], "b": null}}),
        ];
        self.random.choice(values).unwrap()
    }

    /// Replaces, adds or removes one value. Gives its pointer, and that of the value whose lines may go.
    fn change(&mut self, root: &mut Json) -> (String, Option<String>) {
        let (mut pointer, mut value) = (String::new(), root);
        loop {
            let keys: Vec<String> = match &*value {
                Json::Object(map) => map.keys().cloned().collect(),
                other => (0..other.as_array().map_or(0, Vec::len)).map(|at| at.to_string()).collect(),
            };
            let key = self.random.choice(&keys).filter(|_| pointer.is_empty() || !self.chance(8));
            let Some(key) = key else {
                *value = self.new_value();
                return (pointer.clone(), Some(pointer));
            };
            let child = format!("{pointer}/{key}");
            match (self.random.u8(..10), &mut *value) {
                (0, Json::Object(map)) => {
                    map.insert(format!("k{}", self.unique()), self.new_value());
                    return (format!("{pointer}/new"), None);
                }
                (0, Json::Array(list)) => {
                    list.insert(self.random.usize(..=list.len()), self.new_value());
                    return (format!("{pointer}/new"), None);
                }
                (1, Json::Object(map)) => drop(map.remove(key)),
                (1, Json::Array(list)) => drop(list.remove(key.parse().unwrap())),
                _ => {
                    (pointer, value) = (child, value.pointer_mut(&format!("/{key}")).unwrap());
                    continue;
                }
            }
            return (child.clone(), Some(if keys.len() == 1 { pointer } else { child }));
        }
    }
}

#[test]
fn set_keeps_the_lines_that_it_need_not_change() {
    let site = Site::new();
    let store = site.open();
    store.register("a", anything()).unwrap();
    let mut failures = Vec::new();
    for seed in 0..ROUNDS {
        let mut file = File { random: Rng::with_seed(seed), ..File::default() };
        for text in ["# Head.", "---", "name:   'A'", "id: a", "", "value:"] {
            file.push(text.into(), "-", false);
        }
        file.children("", 2, true, None);
        let is_last = file.chance(2);
        file.push(if is_last { "# Foot." } else { "description: ''" }.into(), "-", false);
        if is_last {
            file.lines.insert(
                3,
                Line { text: "description: x".into(), owner: "-".into(), holds_parts: false, is_alias: false },
            );
        }
        let newline = if file.chance(2) { "\r\n" } else { "\n" };
        let (mark, end) = (if file.chance(4) { "\u{FEFF}" } else { "" }, if file.chance(4) { "" } else { newline });
        let before = [mark, &file.lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join(newline), end].concat();

        // An old file is taken at once.
        let staged = site.file("staged");
        std::fs::write(&staged, &before).unwrap();
        std::fs::File::open(&staged).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        std::fs::rename(staged, site.file("a.yaml")).unwrap();
        let mut value = plain(&store.entry("a").unwrap().value);
        assert_eq!(store.warnings().unwrap().take(), None, "seed {seed}:\n{before}");
        let (changed, replaced) = file.change(&mut value);
        let revision = store.set("a", value.clone()).unwrap();

        let entry = store.entry("a").unwrap();
        assert_eq!((plain(&entry.value), entry.summary.revision), (value, revision), "seed {seed}");
        assert_eq!(store.warnings().unwrap().take(), None, "seed {seed}");
        let after = site.read("a.yaml");
        let moves_anchor = file.anchors.iter().any(|(_, at, _)| is_within(&changed, at) || is_within(at, &changed));
        let may_change = |line: &&Line| {
            replaced.as_ref().is_some_and(|replaced| {
                is_within(&line.owner, replaced) || line.text == "value:" && replaced.is_empty()
            }) || (line.holds_parts && is_within(&changed, &line.owner))
                || (line.is_alias && moves_anchor)
                // A new first item takes its place after the outer list's dash.
                || (line.text.contains("- -") && changed.strip_suffix("/new").is_some_and(|list| is_within(&line.owner, list)))
        };
        let mut remaining = after.strip_prefix(mark).unwrap().split(newline);
        let lost =
            file.lines.iter().filter(|line| !may_change(line)).find(|line| !remaining.any(|kept| kept == line.text));
        failures.extend(
            lost.map(|line| format!("seed {seed}: changing {changed} lost {:?}:\n{before}\n\n{after}", line.text)),
        );
        assert!(after.ends_with(end) && !after.replace(newline, "").contains(['\r', '\n']), "seed {seed}: {after:?}");
    }
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures[..failures.len().min(5)].join("\n\n"));
}

#[test]
fn an_edit_ends_where_its_value_does() {
    for (before, value, after) in [
        ("  a: |\n  b:   [ 1 ]  # kept\n", json!({"b": [1]}), "  b:   [ 1 ]  # kept\n"),
        ("  a: >-\n  b:   [ 1 ]  # kept\n", json!({"a": 2, "b": [1]}), "  a: 2\n  b:   [ 1 ]  # kept\n"),
        ("  a:\n    - ?\n  b:   [ 1 ]  # kept\n", json!({"b": [1]}), "  b:   [ 1 ]  # kept\n"),
        ("  a: 10\u{a0}  # kept\n", json!({"a": 2}), "  a: 2  # kept\n"),
    ] {
        let site = Site::new();
        let file = |value: &str| format!("id: a\nname: A\ndescription: ''\nvalue:\n{value}");
        site.write("a.yaml", &file(before));
        let store = site.open();
        store.register("a", Registration::new(true, "A", "")).unwrap();
        store.set("a", value).unwrap();
        assert_eq!(site.read("a.yaml"), file(after));
    }
}

/// Each case is a file's `value:` block, what is set, and that block afterwards. The file gains no other field.
#[track_caller]
fn assert_edits(cases: &[(&str, Json, &str)]) {
    for ((before, value, after), newline) in cases.iter().flat_map(|case| [(case, "\n"), (case, "\r\n")]) {
        let site = Site::new();
        let file = |value: &str| format!("value:\n{value}# Foot.\n").replace('\n', newline);
        site.write("a.yaml", &file(before));
        let store = site.open();
        store.register("a", Registration::new(true, "a", "")).unwrap();
        store.set("a", value.clone()).unwrap();
        assert_eq!(site.read("a.yaml"), file(after));
    }
}

#[test]
fn a_list_item_keeps_its_comments_wherever_it_goes() {
    let letters = "  - a  # first\n  # About b.\n  - 'b'\n  - c  # third\n";
    let hosts = "  - host: a  # primary\n    port: 1\n  - host: b  # standby\n    port: 2  # odd\n";
    assert_edits(&[
        (letters, json!(["b", "c", "a"]), "  # About b.\n  - 'b'\n  - c  # third\n  - a  # first\n"),
        (letters, json!(["c", "new", "b", "a"]), "  - c  # third\n  - new\n  # About b.\n  - 'b'\n  - a  # first\n"),
        (letters, json!(["b", "c", "d"]), "  # About b.\n  - 'b'\n  - c  # third\n  - d\n"),
        (
            hosts,
            json!([{"host": "b", "port": 3}, {"host": "a", "port": 1}]),
            "  - host: b  # standby\n    port: 3  # odd\n  - host: a  # primary\n    port: 1\n",
        ),
        (hosts, json!([{"host": "b", "port": 3}]), "  - host: b  # standby\n    port: 3  # odd\n"),
        (
            "  l: [\n    a,  # first\n    b  # second\n  ]\n",
            json!({"l": ["b", "a"]}),
            "  l: [\n    b,  # second\n    a  # first\n  ]\n",
        ),
        ("  l: ['a', b]  # both\n", json!({"l": ["b", "a"]}), "  l: [b, 'a']  # both\n"),
    ]);
}

#[test]
fn a_block_of_text_stays_a_block() {
    let literal = "  t: |  # banner\n      one\n      two\n\n  u: 1\n";
    let set = |text: &str| json!({"t": text, "u": 1});
    assert_edits(&[
        (literal, set("one\n\n# three\n"), "  t: |  # banner\n      one\n\n      # three\n\n  u: 1\n"),
        (literal, set("one"), "  t: |-  # banner\n      one\n\n  u: 1\n"),
        (literal, set("one\n\n\n"), "  t: |+  # banner\n      one\n\n\n  u: 1\n"),
        (literal, set("  one\ntwo\n"), "  t: |4  # banner\n        one\n      two\n\n  u: 1\n"),
        ("  - >-\n    one\n    two\n", json!(["one two\nthree"]), "  - >-\n    one two\n\n    three\n"),
        ("  t: |\n    one\n  u: 1  # kept\n", set("bell\u{7}"), "  t: \"bell\\u0007\"\n  u: 1  # kept\n"),
    ]);
}

#[test]
fn shuffled_lists_keep_each_comment_on_its_item() {
    let site = Site::new();
    let store = site.open();
    let line = |n: &u32| format!("  - {n}  # item {n}\n");
    site.write("a.yaml", &format!("value:\n{}", (0..200).map(|n| line(&n)).collect::<String>()));
    store.register("a", anything()).unwrap();
    let (mut random, mut items) = (Rng::with_seed(3), Vec::from_iter(0..200));
    while items.len() > 10 {
        random.shuffle(&mut items);
        items.truncate(items.len() - random.usize(..10));
        store.set("a", json!(items)).unwrap();
        assert_eq!(site.read("a.yaml"), format!("value:\n{}", items.iter().map(line).collect::<String>()));
    }
}

//! Python's `__init__.py`, which must name each export three times: for type checkers, for the import, and in `__all__`.

use indoc::formatdoc;

use crate::{
    PYTHON_NOTICE,
    model::Model,
    python::class_names,
    text::{each, fits},
};

/// What every load needs.
const NATIVE: &[&str] =
    &["ChangeEvent", "Evaluation", "Explanation", "Flags", "FlagSnapshot", "Reader", "SourceStatus", "__version__"];

/// What is imported on first use, by module. The sources in `remote` are added to these.
const LAZY: &[(&str, &[&str])] = &[
    ("_byte_size", &["ByteSize"]),
    ("_override", &["Override"]),
    ("_protocols", &["ConfigSource", "WatchableSource"]),
    ("_reasons", &["ConfigErrorReason"]),
    ("arguments", &["parse_args"]),
    ("errors", &["ConfigError"]),
    ("flags", &["FlagDefinition", "FlagReason", "Violation", "check_rollback"]),
    ("json_schema", &["JsonSchema", "export_schema"]),
    (
        "secrets",
        &[
            "AsyncSecretSource",
            "EnvSecretSource",
            "FileSecretSource",
            "ResolveContext",
            "SecretRef",
            "SecretSource",
            "SecretValue",
        ],
    ),
    (
        "sources",
        &["DirectorySource", "EnvSource", "InMemorySource", "JsonFileSource", "TomlFileSource", "YamlFileSource"],
    ),
    ("store", &["Store", "StoreError"]),
    ("subscription", &["Subscription"]),
    ("vault", &["VaultSource"]),
];

pub fn package(model: &Model) -> String {
    let remote = class_names(model);
    let mut modules: Vec<_> = LAZY.iter().copied().chain([("remote", &remote[..])]).collect();
    modules.sort();
    let mut homes: Vec<_> =
        modules.iter().flat_map(|(module, names)| names.iter().map(move |name| (*name, *module))).collect();
    homes.sort();
    let mut names: Vec<_> =
        homes.iter().map(|(name, _)| *name).chain(NATIVE.iter().copied()).chain(["Config"]).collect();
    names.sort();
    formatdoc! {r#"
        # {PYTHON_NOTICE}
        """Layered YAML, JSON and TOML configuration that means the same in Python, Node, Go and Rust.

        config = Config.load("app-config.yaml")
        port = config.get_int("database.port", 5432)
        """

        from __future__ import annotations

        from ._native import {native}
        from .config import Config

        # Importing `typing` or `enum` takes longer than loading a configuration. So the modules on the
        # load-and-read path spell this flag out, and names that `Config.load` can do without are imported on first use.
        TYPE_CHECKING = False
        if TYPE_CHECKING:
        {imports}else:
            from ._lazy import lazy_attributes

            __getattr__, __dir__ = lazy_attributes(
                globals(),
        {homes}    )

        __all__ = [
        {names}]
        "#,
        native = NATIVE.join(", "),
        imports = each(modules, |(module, names)| import(module, names)),
        homes = each(homes, |(name, module)| format!("        {name}=\"{module}\",\n")),
        names = each(names, |name| format!("    \"{name}\",\n")),
    }
}

fn import(module: &str, names: &[&str]) -> String {
    let line = format!("    from .{module} import {}", names.join(", "));
    if fits(&line) {
        return line + "\n";
    }
    format!("    from .{module} import (\n{}    )\n", each(names, |name| format!("        {name},\n")))
}

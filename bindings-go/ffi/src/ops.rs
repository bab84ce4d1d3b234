//! The operations that a host can ask for. The C header, and so the Go module, takes its numbers from here.

/// An operation, noted as `subject, other (arguments) -> results`.
#[repr(u8)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only the host constructs these")]
pub enum Op {
    /// `reader (path) -> flag`
    Has,
    /// `reader (path, optional flag) -> value`, or nothing if optional and missing.
    Get,
    /// As `Get`.
    GetString,
    /// As `Get`.
    GetInt,
    /// As `Get`.
    GetNumber,
    /// As `Get`.
    GetBool,
    /// As `Get`.
    GetDuration,
    /// As `Get`.
    GetList,
    /// `reader (path) -> reader`
    Scope,
    /// `reader (secrets flag) -> value`
    Snapshot,
    /// `reader (path) -> explanation`
    Explain,
    /// `reader -> texts`
    SourceIds,
    /// `(JSON text) -> shape`
    NewShape,
    /// `reader, shape (path) -> valid flag, value`
    Section,
    /// `reader, shape (path, issues)`, which fails with the section's error. An issue is a message,
    /// a count, and that many steps: a `Key`, or an `Int` for an index.
    SectionError,
    /// `-> tree`
    NewTree,
    /// `tree (a piece of a value)`
    FeedTree,
    /// `_, tree -> loader`, where the tree holds the options.
    NewLoader,
    /// `loader, tree (source)`, where the tree describes a built-in source; for a Vault layer,
    /// `loader, backend (source, path, at)`; for a store's, `loader, store (source, texts of ids, variables)`.
    AddSource,
    /// `loader, tree (source, id, interpolate flag, watchable flag, in-memory flag)`
    AddTree,
    /// `loader (count of sources) -> engine, texts of warnings`
    FinishLoad,
    /// `loader -> value, references`. A reference is its steps, scheme, path, source id and optional default.
    Unresolved,
    /// `_, tree -> text`, or `_, backend (path, at) -> text`; see `AddSource`.
    SourceId,
    /// `(id, message)`, which fails with the masked error of a user's source.
    SourceFailed,
    /// `(section, path) -> text`
    ChangedKey,
    /// `_, tree -> text`
    CanonicalJson,
    /// `(name) -> flag`
    IsSecretField,
    /// `_, tree (name) -> value`, or nothing if there was nothing to mask.
    MaskValue,
    /// `engine`
    Start,
    /// `engine (known version) -> version, reader`, with no reader if the version is the known one.
    NewerView,
    /// `engine -> batch`
    Fetch,
    /// `-> stamp`, a count that orders the loads of a user's source.
    Stamp,
    /// `batch or engine, tree (stamp, source)`; for a source that failed, no tree and `(stamp, source, error)`.
    Offer,
    /// `engine, batch -> wanted`, or nothing once the batch is applied.
    TryReload,
    /// `batch, wanted`
    Supply,
    /// `-> edits`
    NewEdits,
    /// `edits, tree (path)`
    Set,
    /// `edits (path)`
    Unset,
    /// `edits (path)`
    Reset,
    /// `engine, edits -> edits` that undo them.
    ApplyEdits,
    /// `engine -> flag`, which blocks until a watcher has something, and is false once closed.
    Wait,
    /// `engine`
    ApplyWatched,
    /// `engine (subscription, path, section flag) -> text` of why it is inactive, or an empty one.
    Subscribe,
    /// `engine (subscription)`
    Unsubscribe,
    /// `engine (subscription) -> event`, with its fields if it is a leaf's; or nothing.
    NextEvent,
    /// `event (after flag) -> reader`, for a section's event.
    Side,
    /// `engine, event (text) -> text` without secrets. The event is optional.
    Scrub,
    /// `engine -> statuses`
    Status,
    /// `engine`
    Close,
    /// `_, tree -> backend, text` of its id, where the tree describes a built-in secret source.
    NewBackend,
    /// `backend`
    LogIn,
    /// `backend (path) -> secret`: a value, a version and an optional time of expiry.
    ResolveSecret,
    /// `(id, path) -> secret`, from the variables of source 0.
    ResolveVariable,
    /// `loader, backend`; for a user's source, `loader (scheme, id)`.
    AddSecretSource,
    /// `engine -> wanted`
    SecretsInUse,
    /// `engine, wanted`, which blocks.
    FetchSecrets,
    /// `engine, wanted`
    ApplySecrets,
    /// `engine`, which blocks.
    ResolveWanted,
    /// `engine (path) -> flags`
    OpenFlags,
    /// `flags -> snapshot, version`
    FlagSnapshot,
    /// `snapshot (key, customer id)`, which fails where `dsc_decide` does not decide.
    CheckFlag,
    /// `snapshot -> ` a count of keys and definitions.
    ListFlags,
    /// `engine, flags (key, definition)`, whose percentage is a bare word.
    SetFlag,
    /// `engine, flags (key, flag)`
    KillFlag,
    /// `-> texts, texts`: their names, and OpenFeature's.
    FlagReasons,
    /// `_, tree -> store options`
    NewStoreOptions,
    /// `store options, backend`
    AddStoreSecrets,
    /// `store options (variables) -> store, outcome` with its location. Variables are a count of names and values.
    OpenStore,
    /// `store, tree (name, description, id) -> outcome` with a revision, where the tree holds the values.
    StoreRegister,
    /// `store (id) -> outcome` with a value, from the variables of source 0.
    StoreGet,
    /// `store (id) -> outcome` with a summary and a value.
    StoreEntry,
    /// `store, tree (conditional flag, word of a revision, id) -> outcome` with a revision.
    StoreSet,
    /// `store -> outcome` with a count of summaries.
    StoreList,
    /// `store (id) -> outcome` with a summary.
    StoreSchema,
    /// `store (id) -> outcome` with a revision.
    StoreDelete,
    /// `store (reveal flag, id) -> outcome` with a count of changes.
    StoreHistory,
    /// `store (word of a revision, conditional flag, word of the expected revision, id) -> outcome` with a revision.
    StoreRollback,
    /// `store`
    CloseStore,
    /// `store (texts of ids, texts of kinds) -> listening, outcome`
    StoreListen,
    /// `listening -> ` an event's fields, from the variables of source 0. It blocks, and gives nothing once closed.
    NextStoreEvent,
    /// `listening`
    StopListening,
    /// `_, tree (text) -> text` without the tree's values.
    ScrubValues,
    /// `store -> warnings`
    StoreWarnings,
    /// `warnings -> flag`, which blocks until there is one, and is false once closed.
    WaitForWarnings,
    /// `warnings -> texts`
    TakeWarnings,
}

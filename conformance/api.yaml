# The public API of all four languages. `make api-test` fails if one lacks a name or has one more.
#
# A name is written once, as Python spells it. `new` is the constructor, and brackets hold a call's optional arguments.
#
#                       Rust                  Node                    Go
#   Reader.source_ids   Reader.source_ids     Reader.sourceIds        Reader.SourceIDs
#   T.new               T.new                 T.new                   NewT
#   T.new(token_file)   T.token_file          T.new(tokenFile)        T.WithTokenFile
#   T.DENY_LIST         T.DenyList            T.DENY_LIST             TDenyList
#
# What a type inherits from another listed type is not repeated.

functions:
  - VERSION
  - MASKED_PLACEHOLDER
  - canonical_json
  - check_rollback(id)
  - deep_merge
  - deep_merge_all
  - export_schema
  - has_interpolation
  - interpolate(path)
  - is_secret_field
  - mask_value
  - navigate
  - parse_path

types:
  Config:
    - load(sources env env_file dagstack_env secret_sources logger watch loose_keys exact_keys frozen masked_keys
      schema env_prefix strict_keys interpolate args)
    - load_paths(sources env env_file secret_sources logger watch loose_keys exact_keys frozen masked_keys
      schema env_prefix strict_keys interpolate args)
    - load_from(env env_file secret_sources logger watch loose_keys exact_keys frozen masked_keys
      schema env_prefix strict_keys interpolate args)
    - reload
    - refresh_secrets
    - set
    - unset
    - reset
    - override
    - on_change
    - on_section_change
    - flags(path)
    - status
    - fingerprint
    - metrics
    - close
  Reader:
    - has
    - get(default)
    - get_string(default)
    - get_int(default)
    - get_number(default)
    - get_bool(default)
    - get_duration(default)
    - get_bytes(default)
    - get_list(default)
    - get_section
    - settings
    - scope
    - view
    - version
    - explain
    - snapshot(include_secrets)
    - source_ids
  Explanation: [value, source_id, line, column, variables, env_file_lines, overridden, absent, pending]
  Override: [restore]
  JsonSchema: [new, from_file]
  Subscription: [path, active, inactive_reason, unsubscribe]
  ChangeEvent: [path, old_value, new_value, added, removed, source_id, change_id, timestamp]
  SourceStatus: [source_id, watched, healthy, accepted_at, last_error, revision]
  ConfigError: [new, reason, path, details, source_id, line, column, cause]
  ConfigErrorReason:
    - MISSING
    - TYPE_MISMATCH
    - ENV_UNRESOLVED
    - VALIDATION_FAILED
    - PARSE_ERROR
    - SOURCE_UNAVAILABLE
    - RELOAD_REJECTED
    - SECRET_UNRESOLVED
    - SECRET_BACKEND_UNAVAILABLE
    - SECRET_PERMISSION_DENIED
    - HELP_REQUESTED

  ConfigSource: [id, interpolate, load, watch, close]
  YamlFileSource: [new(env interpolate), id, interpolate, load]
  JsonFileSource: [new(env interpolate), id, interpolate, load]
  TomlFileSource: [new(env interpolate), id, interpolate, load]
  DirectorySource: [new(dir_env dirs env interpolate), id, interpolate, load]
  EnvSource: [new(env), id, interpolate, load]
  InMemorySource: [new(id interpolate), id, interpolate, load]
  EtcdSource: [new(username password persist_frozen timeout cache interpolate tls), id, interpolate, load]
  ConsulSource: [new(token datacenter token_file namespace partition timeout cache interpolate tls), id, interpolate, load]
  SqlSource: [new(password poll_interval timeout cache interpolate tls), id, interpolate, load]
  KubernetesSource: [new(api_server token token_file optional kubeconfig context timeout cache interpolate tls), id, interpolate, load]
  HttpSource: [new(format token headers poll_interval timeout cache interpolate tls), id, interpolate, load]
  AwsParameterSource:
    - new(region profile endpoint access_key_id secret_access_key session_token tls timeout poll_interval)
    - id
    - interpolate
    - load
  UrlSource: [new, id, interpolate, load]
  VaultLayer: [id, interpolate, load]
  StoreSource: [id, interpolate, load]
  Tls: [ca_file, ca_pem, cert_file, key_file, insecure, server_name]

  SecretSource: [scheme, id, resolve, close]
  SecretValue: [value, source_id, version, expires_at]
  SecretRef: [scheme, path, default, origin_source]
  ResolveContext: [attempt, deadline, cancellation]
  EnvSecretSource: [new(lookup), scheme, id, resolve(ctx), close]
  FileSecretSource: [new, scheme, id, resolve(ctx), close]
  KubernetesSecretSource:
    [new(namespace api_server token token_file kubeconfig context tls timeout poll_interval), scheme, id, resolve(ctx), close]
  AwsSecretSource:
    - new(region profile endpoint access_key_id secret_access_key session_token tls timeout poll_interval)
    - scheme
    - id
    - resolve(ctx)
    - close
  AwsParameterSecretSource:
    - new(region profile endpoint access_key_id secret_access_key session_token tls timeout poll_interval)
    - scheme
    - id
    - resolve(ctx)
    - close
  GcpSecretSource:
    [new(project endpoint credentials_file token tls timeout poll_interval), scheme, id, resolve(ctx), close]
  AzureSecretSource: [new(vault token tls timeout poll_interval), scheme, id, resolve(ctx), close]
  VaultSource: [new(namespace tls timeout poll_interval), layer(at), scheme, id, resolve(ctx), close]
  VaultAuth: []
  TokenAuth: [token]
  AppRoleAuth: [role_id, secret_id, mount_point]
  KubernetesAuth: [role, jwt_path, mount_point]
  AgentAuth: [token_file]

  Flags:
    - path
    - enabled(customer_id attributes default)
    - value(customer_id attributes default)
    - evaluate(customer_id attributes default)
    - with_hook
    - list
    - version
    - snapshot
    - set
    - kill(killed)
  FlagSnapshot:
    - enabled(customer_id attributes default)
    - value(customer_id attributes default)
    - evaluate(customer_id attributes default)
    - list
    - version
  FlagDefinition: [default, percentage, allow, deny, killed, description, variants, default_variant, rules, state, targeting, metadata]
  Evaluation: [key, customer_id, value, variant, reason, rule, version]
  FlagReason:
    [KILL_SWITCH, DENY_LIST, ALLOW_LIST, DEFAULT_ANONYMOUS, DEFAULT, PERCENTAGE, RULE_MATCH, SPLIT, STATIC, DISABLED,
     TARGETING_ERROR, UNKNOWN_FLAG]
  Violation: [index, id, detail]
  DagstackProvider: [new(path)]

  Store:
    - open(location bootstrap variables env secrets secret_sources ttl_seconds logger)
    - open(token username password tls timeout author masked_keys instance_name labels report)
    - location
    - register(description seed initial_value metadata)
    - get(raw)
    - entry
    - set(if_revision)
    - list
    - schema
    - delete
    - history(reveal)
    - rollback(if_revision)
    - start_rollout(percents first_to bake if_revision)
    - rollout
    - pause_rollout
    - resume_rollout
    - promote_rollout
    - abort_rollout
    - subscribe(id events)
    - source
    - instances
    - report_unhealthy
    - report_healthy
    - close
  StoreSummary: [id, name, description, metadata, schema, revision, updated_at, updated_by]
  StoreEntry: [value]
  StoreRevision: [revision, at, by, action, value, rollout]
  Rollout: [began, by, state, stages, stage, bake_seconds, step, cause]
  StoreEvent: [kind, id, revision, at, by, old_value, new_value]
  StoreEventKind: [REGISTERED, UPDATED, DELETED]
  StoreInstance:
    [key, name, seat, labels, token, started_at, state, revision, rejected_revision, rejection, unhealthy,
     unhealthy_revision, needs_restart]
  InstanceState: [ACCEPTED, PENDING, REJECTED, UNHEALTHY]
  StoreSubscription: [unsubscribe]
  StoreError: [new(fields), code, message, fields]
  StoreErrorCode:
    [NOT_REGISTERED, NOT_FOUND, INVALID_ID, SCHEMA_INVALID, SCHEMA_UNAVAILABLE, EXPAND_FAILED, CONFLICT, ADAPTER_ERROR]
  FieldError: [path, message]

# Where a language departs from the list, and why. It has a listed name under another (`spelt`), `lacks` one, or `adds`
# one of its own. `*` is any one word, which a `spelt` name takes over in its language's case; `{a,b}` is either.
# "The earlier packages" are those of docs/migration.md, whose programs must keep working.
exceptions:
  - why: The earlier packages have these names.
    python:
      spelt:
        VERSION: __version__
        canonical_json: canonical_json_dumps
        InMemorySource.new(id): InMemorySource.new(source_id)
        EnvSecretSource.new(lookup): EnvSecretSource.new(getenv)
      adds:
        - canonical_json_dumpb
        - interpolate(source_id)
        - Config.new
        - ConfigTree
        - VaultSource.new(verify)
        - Subscription.new
        - ConfigError.new(*)
        - emit_subscription_without_watch_warning
        - AsyncSecretSource
    node:
      spelt:
        canonical_json: canonicalize
        navigate: getByPath
        ResolveContext.cancellation: ResolveContext.signal
      adds:
        - "{hasPath,canonicalize(path),SecretRef.__secretRef,SecretRefInit}"
        - "{isConfigError,isSecretRef,makeSecretRef}"
        - "{ConfigValue,ConfigTree,JsonValue,EnvMap,EnvLookup,ConfigErrorInit,AsyncSecretSource}"
        - "{PathSegment,KeySegment,IndexSegment}"
        - "VaultSource.new({addr,auth})"
        - "{TokenAuth,AppRoleAuth,KubernetesAuth,AgentAuth}.kind"
    go:
      spelt:
        InMemorySource: DictSource
        ConfigError.cause: Error.Wrapped
        ChangeEvent.timestamp: ChangeEvent.TimestampUnixNano
        ConfigSource.watch: Watcher.Watch
        ConfigSource.close: Closer.Close
        YamlFileSource.new(env): NewYamlFileSourceWithEnv
        JsonFileSource.new(env): NewJsonFileSourceWithEnv
        TomlFileSource.new(env): NewTomlFileSourceWithEnv
        EnvSecretSource.new(lookup): EnvSecretSource.Lookup
        VaultSource.new: vault/NewSource
        VaultSource.new(tls): vault/WithTLSConfig
        VaultSource.new(*): vault/With*
        VaultAuth: vault/Auth
        TokenAuth: vault/TokenAuth
        AppRoleAuth: vault/AppRoleAuth
        KubernetesAuth: vault/KubernetesAuth
        AgentAuth: vault/AgentAuth
      adds:
        - "{Tree,Getenv,IsFileNotFound,AsyncSecretSource,Watcher,Closer,NewSubscription,NewInactiveSubscription}"
        - "vault/{Source,Option}"

  - why: A Go program holds the AWS client only if it asks for it.
    go: {adds: [EnableSopsKMS]}

  - why: These helpers stay for the programs of the earlier packages that had them. No other call needs them.
    rust: {lacks: [deep_merge_all]}
    node: {lacks: [has_interpolation]}
    go: {lacks: [deep_merge, deep_merge_all, has_interpolation, interpolate, navigate, parse_path]}

  - why: The crate or the package qualifies a name, as in `config.Error`, so the name does not repeat it.
    rust:
      spelt: {ConfigError: Error, ConfigErrorReason: Reason, ConfigSource: Source}
    go:
      spelt:
        ConfigError: Error
        ConfigErrorReason: ErrorReason
        ConfigSource: Source
        DagstackProvider: ofprovider/Provider
        DagstackProvider.new: ofprovider/New

  - why: Go writes an initialism in capitals, and gives constants a short prefix.
    go:
      spelt: {Tls: TLS, ConfigErrorReason.*: Reason*, StoreErrorCode.*: Code*, StoreEventKind.*: Event*,
              InstanceState.*: Instance*}

  - why: "`override` is a reserved word."
    rust:
      spelt: {Config.override: Config.override_with}

  - why: With no optional arguments, an option is a builder's call, a function, a field or a second method.
    rust:
      spelt:
        Config.load_from: ConfigBuilder.source
        "Config.{load,load_paths}(sources)": ConfigBuilder.source
        "Config.{load,load_paths,load_from}(secret_sources)": ConfigBuilder.secret_source
        "Config.{load,load_paths,load_from}(*)": ConfigBuilder.*
        Reader.*(default): Reader.get_or
        Reader.snapshot(include_secrets): Reader.snapshot_with_secrets
        Store.open(secret_sources): StoreOptions.secret_source
        Store.open(env): StoreOptions.open_with
        Store.open(*): StoreOptions.*
        Store.register(*): Registration.*
        Store.set(if_revision): Store.set_if
        Store.rollback(if_revision): Store.rollback_if
        Store.get(raw): Store.entry
        VaultSource.layer(at): VaultLayer.at
        HttpSource.new(headers): HttpSource.header
      adds:
        - "{Config.builder,ConfigBuilder,StoreOptions,Registration}"
        - "ConfigBuilder.{layered,paths,load}"
        - "Store.{options,with_environment}"
        - StoreOptions.open
        - "Registration.{new,schema,name}"
        - "Error.with_{path,source_id}"
        - "{Tls,SecretValue}.new"
    go:
      spelt:
        Config.load: Load
        Config.load_paths: LoadPaths
        Config.load_from: LoadFrom
        "Config.{load,load_paths,load_from}(interpolate)": WithoutInterpolation
        "Config.{load,load_paths,load_from}(*)": With*
        Reader.*(default): Reader.*Default
        Reader.snapshot(include_secrets): WithIncludeSecrets
        Store.open: OpenStore
        Store.open(*): StoreOptions.*
        Store.register(*): Registration.*
        Store.set(if_revision): Store.SetIf
        Store.rollback(if_revision): Store.RollbackIf
        Store.get(raw): Store.Entry
        HttpSource.new(headers): HttpSource.WithHeader
      adds: ["{LoadOption,SnapshotOption,WithEnvMap,StoreOptions,Registration}", "Registration.{Schema,Name}"]

  - why: With no optional arguments, a plain one is always given.
    rust: &always-given
      lacks:
        - "{Flags,FlagSnapshot}.{enabled,value,evaluate}(customer_id)"
        - "{Flags,FlagSnapshot}.value(attributes)"
        - "{Config.flags(path),Flags.kill(killed),check_rollback(id),DagstackProvider.new(path)}"
        - "Store.{history(reveal),subscribe(id),subscribe(events)}"
    go: *always-given

  - why: >-
      An `Evaluation` holds a boolean, so a flag of any type has methods and an answer of its own. A default goes with
      the value alone.
    rust:
      spelt:
        Flags.enabled(attributes): FlagReader.enabled_with
        Flags.evaluate(attributes): FlagReader.evaluate_with
        "Flags.{enabled,value}(default)": FlagReader.value_or
        FlagSnapshot.enabled(attributes): FlagSnapshot.enabled_with
        FlagSnapshot.evaluate(attributes): FlagSnapshot.evaluate_with
        "FlagSnapshot.{enabled,value}(default)": FlagSnapshot.value_or
        Evaluation.variant: FlagAnswer.variant
        Evaluation.rule: FlagAnswer.rule
      lacks: ["{Flags,FlagSnapshot}.evaluate(default)"]
      adds: [FlagAnswer, "FlagAnswer.{key,customer_id,value,reason,version}"]
    go:
      spelt:
        "*.enabled(attributes)": "*.EnabledWith"
        "*.evaluate(attributes)": "*.EvaluateWith"
        "*.enabled(default)": "*.EnabledDefault"
        "*.value(default)": "*.ValueDefault"
        Evaluation.variant: FlagAnswer.Variant
        Evaluation.rule: FlagAnswer.Rule
      lacks: ["{Flags,FlagSnapshot}.evaluate(default)"]
      adds: [FlagAnswer, "FlagAnswer.{Key,CustomerID,Value,Reason,Version}"]

  - why: The stages of a rollout are one argument, where there are no named ones.
    rust:
      spelt:
        Store.start_rollout(if_revision): Store.start_rollout_if
        Store.start_rollout(percents): RolloutPlan.new
        Store.start_rollout(*): RolloutPlan.*
      adds: [RolloutPlan, RolloutStage, RolloutState, RolloutStep]
    go:
      spelt:
        Store.start_rollout(if_revision): Store.StartRolloutIf
        Store.start_rollout(*): RolloutPlan.*
      adds: [RolloutPlan]

  - why: A definition is a `dict` with the keys of a flag in a file.
    python:
      spelt: {FlagDefinition.default_variant: FlagDefinition.defaultVariant}

  - why: These arguments are always given too, and a `ResolveContext` is a `context.Context`.
    go:
      lacks: [Store.open(location), VaultSource.layer(at), ResolveContext, "*.resolve(ctx)"]

  - why: Go's switches take no argument, so each is named for what it changes from the default.
    go:
      spelt:
        YamlFileSource.new(interpolate): YamlFileSource.WithoutInterpolation
        JsonFileSource.new(interpolate): JsonFileSource.WithoutInterpolation
        TomlFileSource.new(interpolate): TomlFileSource.WithoutInterpolation
        DirectorySource.new(interpolate): DirectorySource.WithoutInterpolation
        InMemorySource.new(interpolate): DictSource.WithInterpolation
        "*.new(interpolate)": "*.WithInterpolation"

  - why: Two options that are of no use apart are one call, and a typed duration needs no unit in its name.
    rust:
      spelt:
        "EtcdSource.new({username,password})": EtcdSource.login
        "AwsSecretSource.new({access_key_id,secret_access_key})": AwsSecretSource.access_key
        "AwsParameterSecretSource.new({access_key_id,secret_access_key})": AwsParameterSecretSource.access_key
        "AwsParameterSource.new({access_key_id,secret_access_key})": AwsParameterSource.access_key
        "Store.open({username,password})": StoreOptions.login
        "Tls.{cert_file,key_file}": Tls.identity
        Store.open(ttl_seconds): StoreOptions.ttl
    go:
      spelt:
        "EtcdSource.new({username,password})": EtcdSource.WithLogin
        "AwsSecretSource.new({access_key_id,secret_access_key})": AwsSecretSource.WithAccessKey
        "AwsParameterSecretSource.new({access_key_id,secret_access_key})": AwsParameterSecretSource.WithAccessKey
        "AwsParameterSource.new({access_key_id,secret_access_key})": AwsParameterSource.WithAccessKey
        Store.open(ttl_seconds): StoreOptions.TTL
        Store.open(report): StoreOptions.NoReport

  - why: Warnings go to the language's one logging facility, which the program configures.
    rust: &no-logger
      lacks: ["Config.{load,load_paths,load_from}(logger)", Store.open(logger)]
    python: *no-logger

  - why: Serde does not tell a type's defaults, so a program gives those that getters should see.
    rust:
      adds: [ConfigBuilder.defaults]

  - why: The file is optional in every language, and Python alone shows that as a named option.
    python:
      adds: [Config.load(path)]

  - why: Only Python fetches a secret at its first read, as its earlier package did.
    python:
      adds: ["Config.{load,load_paths,load_from}(eager_secrets)"]

  - why: Only Node's loads are asynchronous, so it has a second kind.
    node:
      adds: ["Config.{loadSync,loadFromSync}", "Sync{Config,Secret}Source"]

  - why: >-
      A built-in source only describes itself to a load, so it is not read alone and has no variables of its own. The
      builder's `env` serves the `env` scheme. A Vault source that is used alone or as a layer is its `backend()`.
    rust:
      spelt:
        VaultSource.layer: SecretBackend.layer
      lacks:
        - "{YamlFile,JsonFile,TomlFile,Directory,Env,Etcd,Consul,Sql,Kubernetes,Http,AwsParameter,Url,Store}Source.{id,load}"
        - "{YamlFile,JsonFile,TomlFile,Directory,Env}Source.new(env)"
        - "{EnvSource,AwsParameterSource,UrlSource,StoreSource,VaultLayer}.interpolate"
        - "{VaultLayer.id,VaultLayer.load,InMemorySource.load}"
        - "{FileSecret,KubernetesSecret,Vault}Source.{scheme,id,resolve,close}"
        - "{Aws,AwsParameter,Gcp,Azure}SecretSource.{scheme,id,resolve,close}"
        - "{EnvSecretSource,SecretRef,ResolveContext,SecretValue.source_id}"
      adds: [VaultSource.backend, "SecretBackend.{new,scheme,id,resolve,log_in}", SecretBackend]

  - why: These read the load's variables. A `Getenv` function could not list them for an `EnvSource`.
    go:
      lacks: ["{Directory,Env}Source.new(env)"]

  - why: A login is one type with four constructors, as Rust has no unions of types.
    rust:
      spelt:
        TokenAuth: VaultAuth.token
        AppRoleAuth: VaultAuth.approle
        KubernetesAuth: VaultAuth.kubernetes
        AgentAuth: VaultAuth.agent
        AgentAuth.token_file: VaultAuth.token_file
        "{AppRole,Kubernetes}Auth.mount_point": VaultAuth.mount_point
        KubernetesAuth.jwt_path: VaultAuth.jwt_path
      lacks: [TokenAuth.token, "AppRoleAuth.{role_id,secret_id}", KubernetesAuth.role]

  - why: With no inheritance, `Flags` dereferences to its reader, and an entry holds its summary.
    rust:
      spelt:
        Flags.path: FlagReader.path
        Flags.enabled: FlagReader.enabled
        Flags.evaluate: FlagReader.evaluate
        Flags.value: FlagReader.value
        Flags.list: FlagReader.list
        Flags.version: FlagReader.version
        Flags.snapshot: FlagReader.snapshot
      adds: [FlagReader, StoreEntry.summary]

  - why: Rust needs types for what the other languages hold in their own maps, lists, strings and unions.
    rust:
      adds:
        - "{Value,Map,List,Text,Segment,Format,SignedDuration,EntrySchema,StoreAction,Result}"
        - "{AnySource,AnySecretSource,Remote,Environment,ProcessEnvironment,FromValue}"
        - "Reader.{get_as,get_optional}"
        - "{Reason,FlagReason}.ALL"
        - "{Reason,FlagReason,StoreErrorCode}.as_str"
        - Source.can_watch

  - why: The bindings and the command line are Rust programs built on these.
    rust:
      adds:
        - "{audit,inspect,schema,limits}/*"
        - "{ConfigBuilder.audit,Reader.inspect,Error.problems,Problem,Place}"
        - "{FlagSnapshot.explain,FlagExplanation}"
        - "{SecretSpec,source_from_url,format_path,flag_bucket}"

  - why: An error's path is set with `with_path`.
    rust: {lacks: [interpolate(path)]}

  - why: The language's own errors have this member.
    python: {lacks: [ConfigError.cause]}
    node: {lacks: [StoreError.message]}

  - why: An error is a struct, an override is a function to defer, and the one type of subscription holds its error.
    go:
      spelt: {StoreSubscription: Subscription}
      lacks: [ConfigError.new, StoreError.new, Override]
      adds: [Subscription.Err, StoreError.Wrapped]

  - why: A protocol cannot have an optional member, so watching is a second protocol and `close` is only documented.
    python:
      spelt: {ConfigSource.watch: WatchableSource.watch}
      lacks: [ConfigSource.close]
      adds: [WatchableSource]

  - why: An argparse result cannot say which options were given, unless this made it.
    python: {adds: [parse_args]}

  - why: A kind of event, or an instance's state, is its text.
    python: &kinds
      spelt:
        StoreEventKind.REGISTERED: StoreEventKind.registered
        StoreEventKind.UPDATED: StoreEventKind.updated
        StoreEventKind.DELETED: StoreEventKind.deleted
        InstanceState.ACCEPTED: InstanceState.accepted
        InstanceState.PENDING: InstanceState.pending
        InstanceState.REJECTED: InstanceState.rejected
        InstanceState.UNHEALTHY: InstanceState.unhealthy
    node: *kinds

  - why: Python cannot hide a constructor. Only the library calls these.
    python:
      adds: ["{Override,Store,StoreSource,StoreSubscription,VaultLayer}.new"]

  - why: These arguments are positional, and `default` is a reserved word.
    node:
      spelt: {Reader.*(default): Reader.*(defaultValue), Flags.*(default): Flags.*(defaultValue),
        FlagSnapshot.*(default): FlagSnapshot.*(defaultValue), "*.resolve(ctx)": "*.resolve(context)"}

  - why: A Go method cannot have a type parameter.
    go:
      spelt: {Reader.settings: Settings}

  - why: A JSON Schema names no type, so Rust and Go take the type to fill beside it. Rust keeps it behind a feature.
    rust:
      lacks: [JsonSchema, JsonSchema.*, export_schema]
      adds: [Reader.get_section_with, ConfigBuilder.json_schema]
    go:
      spelt: {JsonSchema: JSONSchema, JsonSchema.from_file: JSONSchemaFromFile}
      adds: [JSONSchema.Into]

  - why: Go programs parse their arguments with `flag` or `pflag`.
    go: {adds: [WithFlagSet]}

  - why: These give a type to an argument.
    python: {adds: [RemoteOptions]}
    node: {adds: ["{AnySource,Logger,Schema,StandardSchema,AnySchema,KubernetesAccess}", StandardSchema.~standard]}

  - why: These belong to the language's schema library.
    rust: {adds: [ByteSize]}
    python: {adds: [ByteSize]}
    node: {adds: [duration, byteSize, secret]}
    go: {adds: [ByteSize, validate/Use]}

  - why: The language prints, logs and wraps values through these, and they keep secrets out.
    node: {adds: ["ChangeEvent.{toJSON,toString}"]}
    go: {adds: ["{*,vault/*}.{Format,LogValue}", ChangeEvent.MarshalJSON, "{Error,StoreError}.{Error,Unwrap}"]}

  - why: Each OpenFeature SDK names its provider's methods, and the provider asks a reason for its name there.
    rust: {adds: [FlagReason.open_feature]}
    python: {adds: [DagstackProvider.*]}
    node: {adds: [DagstackProvider.*]}
    go: {adds: [ofprovider/Provider.*, FlagReason.OpenFeature]}

  - why: The build writes it, so that Go links again when the library changes.
    go: {adds: [lib/Checksum]}

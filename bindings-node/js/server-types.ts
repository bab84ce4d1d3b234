// The options of the sources that talk to a server. Times are in milliseconds.

/** Certificates, as PEM. By default a server is verified against the system's authorities. */
export interface Tls {
  /** Trusts the authorities in this file, or in the files of this directory, in place of the system's. */
  caFile?: string | URL | undefined;
  /** Trusts these authorities in place of the system's. */
  caPem?: string | undefined;
  /** A client certificate to present. */
  certFile?: string | URL | undefined;
  /** Its private key. */
  keyFile?: string | URL | undefined;
  /** Accepts any certificate, so that anyone on the network can pose as the server. */
  insecure?: boolean | undefined;
}

/** How to reach any server. */
export interface ConnectionOptions {
  /** The milliseconds that a request may take. Default: 5,000, and 30,000 for Vault. */
  timeout?: number | undefined;
  /** The certificates. */
  tls?: Tls | undefined;
}

/** For a server that cannot announce every change. */
export interface PollOptions {
  /** The milliseconds between looks for a change. Default: 30,000, and 1,000 for SQLite. */
  pollInterval?: number | undefined;
}

/** What every remote source takes. */
export interface RemoteSourceOptions extends ConnectionOptions {
  /** A file that keeps the last accepted content, for a load that cannot reach the server. */
  cache?: string | URL | undefined;
  /** Substitutes `${…}`, so whoever writes the text can read this process's variables and secrets. Default: false. */
  interpolate?: boolean | undefined;
}

/** Options of `EtcdSource`. */
export interface EtcdSourceOptions extends RemoteSourceOptions {
  /** The user to log in as. */
  username?: string | undefined;
  /** That user's password. */
  password?: string | undefined;
  /** Writes each frozen key's start-up value if etcd has none, so that every process agrees on it. */
  persistFrozen?: boolean | undefined;
}

/** Options of `ConsulSource`. */
export interface ConsulSourceOptions extends RemoteSourceOptions {
  /** An ACL token. */
  token?: string | undefined;
  /** Default: the agent's own. */
  datacenter?: string | undefined;
}

/** Options of `SqlSource`. */
export interface SqlSourceOptions extends RemoteSourceOptions, PollOptions {
  /** In place of one in the URL. */
  password?: string | undefined;
}

/** How to reach the Kubernetes API. In a pod, none of it is needed. */
export interface KubernetesAccess {
  /** The API server's URL. The pod's token and authority are then not used. */
  apiServer?: string | URL | undefined;
  /** A bearer token. */
  token?: string | undefined;
  /** A file that holds one, read for each request. */
  tokenFile?: string | URL | undefined;
}

/** Options of `KubernetesSource`. */
export interface KubernetesSourceOptions extends RemoteSourceOptions, KubernetesAccess {
  /** Reads a ConfigMap that does not exist as an empty layer. */
  optional?: boolean | undefined;
}

/** Options of `HttpSource`. */
export interface HttpSourceOptions extends RemoteSourceOptions, PollOptions {
  /** The document's language, if it is not to be worked out from the reply. */
  format?: "yaml" | "json" | undefined;
  /** A bearer token. */
  token?: string | undefined;
  /** Sent with each request. */
  headers?: Readonly<Record<string, string>> | undefined;
}

/** Options of `KubernetesSecretSource`. */
export interface KubernetesSecretSourceOptions extends ConnectionOptions, PollOptions, KubernetesAccess {
  /** The namespace of a reference that names none. Default: the pod's own. */
  namespace?: string | undefined;
}

/** A Vault token that the program already has. */
export interface TokenAuth {
  readonly kind: "token";
  /** The token. */
  readonly token: string;
}

/** An AppRole login. */
export interface AppRoleAuth {
  readonly kind: "approle";
  /** The role's id. */
  readonly roleId: string;
  /** A secret id of that role. */
  readonly secretId: string;
  /** Default: `approle`. */
  readonly mountPoint?: string | undefined;
}

/** A login with the pod's service account token. */
export interface KubernetesAuth {
  readonly kind: "kubernetes";
  /** The role in Vault. */
  readonly role: string;
  /** Takes the token from another file. */
  readonly jwtPath?: string | URL | undefined;
  /** Default: `kubernetes`. */
  readonly mountPoint?: string | undefined;
}

/** How to get a Vault token. */
export type VaultAuth = TokenAuth | AppRoleAuth | KubernetesAuth;

/** Options of `VaultSource`. */
export interface VaultSourceOptions extends ConnectionOptions, PollOptions {
  /** The server's URL. */
  addr: string | URL;
  /** How to get a token. */
  auth: VaultAuth;
  /** A namespace of Vault Enterprise. */
  namespace?: string | undefined;
}

/** Options of `VaultSource.layer`. */
export interface VaultLayerOptions {
  /** The path that the fields go under. Default: the top. */
  at?: string | undefined;
}

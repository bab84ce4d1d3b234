# sops 3.13.1 wrote these files, for a key that was made for these cases and protects nothing else.

- name: a layer is decrypted, keeps its types, is masked, and is not substituted
  files:
    app-config.yaml: "db: {user: base, name: shop}\ndsn: 'x://${ref:db.user}'\n"
    app-config.local.yaml: &first |
      db:
          user: ENC[AES256_GCM,data:y6tRPf1jYksPsYdfbEdH,iv:BB37NarZo1HqwDKoy7aSilOJ9iPY5p+sjUAPGInotZI=,tag:eZMPDceOPsCu/F/lF+B7FA==,type:str]
          port: ENC[AES256_GCM,data:RWanMQ==,iv:m49cO7eK5umKkNTq2KQqVSZb6soHtf6YV2rsuljf/2k=,tag:3obJh6loSETbJMXHGepEwg==,type:int]
          tls: ENC[AES256_GCM,data:uupGTQ==,iv:oilKLzka2jfDPF6dDx8k4bQwcSPGVWmLzLs1P5WYBuk=,tag:lhgOb2H6UIUOQAN5GcXP7w==,type:bool]
          hosts:
              - ENC[AES256_GCM,data:bz3YzCU5iA==,iv:DbRUc5EU44hH6BCNwB0xtA/myqnPxVysViwSXfZXgIc=,tag:CJ7Y6PBKpiN/kWuME6CQvQ==,type:comment]
              - ENC[AES256_GCM,data:833iB4KfOKN7v14=,iv:5WeaaZ1h3rg3uv8SfgcGEEf80id873oYfxm7Ei8o3l8=,tag:5n/nGi6//Teq8QDinwbeIA==,type:str]
      region_unencrypted: ${REGION}
      sops:
          age:
              - enc: |
                  -----BEGIN AGE ENCRYPTED FILE-----
                  YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBwMXAweU16b1Y2SGdxQmVF
                  alNmWVFDTis3OTZUNkFzOW1TdU1tTEw4NFNBCjQ0Rjlpd1JodkF2YWVieXhhUjY0
                  VnZsZnhQVzJ1LzM2bjgwczBTRVBLSjAKLS0tIHVzWVhWenRlZWpFQkxFRHJXUXFL
                  VlduQVJjcXR4RWNvK0d3N0V4aGMvZlUKCvPG8s9GWVE76z5vgGs1gun0XDpLdZQp
                  rZ/tmOckw72HJ+hdzCcExMoCo731zjGQdWDM5+VMowQ+78gP8Ee2Lw==
                  -----END AGE ENCRYPTED FILE-----
                recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
          lastmodified: "2027-01-02T14:00:14Z"
          mac: ENC[AES256_GCM,data:OhS+8nO0hlNy+QALnGu+P5zCK15lbwn6bmfy3rS0/ZDNn4fm2/7+Zh/+3gu+HmYXUILvtvPZ4pLGtHN1ABb2ICKX+U/BZ6+cTiZ7GCNKiScutxuyS+msOEH1IH1/w8lC/uTXYStM7l6jb3ONQ0eQUB8xbRhCge5OLdcoJmfXAD8=,iv:pcHi+7QilEjBGhTEtDiiU+jrEONHWh1lC6RDEZpPbEQ=,tag:7cIqF+fmng7BJAs5OPaJTQ==,type:str]
          unencrypted_suffix: _unencrypted
          version: 3.13.1
  env:
    REGION: eu
    SOPS_AGE_KEY: &key AGE-SECRET-KEY-1MEY394A680MHE43JQ0F0FWJYD98356DK05UKFJZQMV0GSL7ZZZJQDXE0GS
  hidden: &hidden [canary, AGE-SECRET-KEY-1MEY3, AGE-SECRET-KEY-1FS3Z]
  expect:
    - {get: db, is: {user: "canary${USER}$$", name: shop, port: 5432, tls: true, hosts: [canary-host]}}
    - {get: dsn, is: "x://canary${USER}$$"}
    - snapshot:
      is:
        db: {user: "[MASKED]", name: shop, port: "[MASKED]", tls: "[MASKED]", hosts: ["[MASKED]"]}
        dsn: "[MASKED]"
        region_unencrypted: eu
    - {explain: db.user, like: {value: "[MASKED]", source_id: "yaml:app-config.local.yaml", line: 2}}
    - {get_int: db.user, error: type_mismatch}
    - {get_section: db, schema: database, error: {reason: validation_failed, path: db.host}}

- name: JSON with only some values encrypted
  files:
    app.json: |
      {
        "server": {
          "host": "ENC[AES256_GCM,data:X4i0QuCforQHWYI=,iv:p2h3nBwA1dVuRz3IP+mRzYKyFFwICZgAr7Hg2csvNWE=,tag:zQm+ulpT0UExekNs/4oPWg==,type:str]",
          "port": 80
        },
        "ratio": "ENC[AES256_GCM,data:ElVH,iv:rfZGYiJqjDEgl8EBDz9RpW1L4hQ+xhYg/B4Q+tPFgGw=,tag:i4yC3WQo4l2WHZFrSVOsFQ==,type:float]",
        "sops": {
          "age": [
            {
              "enc": "-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBxRnV4aWphVmNCdXg4cU9R\nRE5KMFhyVU1idnYrQ1RiMWh1UWpJRHAybFVBCjR5ZTc0K2dSTndRY292RVJlaEdI\nVWpXa2Ivd0hrTCtLL0JpL2d1cG1jQ28KLS0tIDVXN1FJenRaWS9Gb0Q4TU5ZVnlO\nQU1qMWlOOEliQllLenV4VWQ2OEF5SjgKtVGkXEz7LbiFMHeMFzxnLfZi2R0TpPvv\n/65KFWgoJzxQ1D01QvGF4sI0Agkp0l9BKUdS/uvnBvm8k1ceA93KZg==\n-----END AGE ENCRYPTED FILE-----\n",
              "recipient": "age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8"
            }
          ],
          "encrypted_regex": "^(host|ratio)$",
          "lastmodified": "2027-01-02T14:00:15Z",
          "mac": "ENC[AES256_GCM,data:O0I2jIkVFTL9Xjm24siwdXU6EO+wbmWcLE6vNDaRNkiQtH7vBw81P//cXCwEWu7veEciR11LCKh9curG8JQ6+edkaCBS/mqI5bXnYsFGFJTEPjrzMPpn17R3IaKTXT27jDhrkTmchLFytXJGwncTg4fXAj0E5jYqYNSAAqJP1q8=,iv:yj+ZeXAnI94xPnjeEHYB2oxd1HLhfy1+587ejOZt3qg=,tag:6/V1o6LhU19Uhdg/83Hbcw==,type:str]",
          "mac_only_encrypted": true,
          "version": "3.13.1"
        }
      }
  env: {SOPS_AGE_KEY: *key}
  load: {path: app.json}
  hidden: *hidden
  expect:
    - {get_section: server, schema: server, is: {host: canary-json, port: 80}}
    - {get_number: ratio, is: 0.5}
    - {snapshot: , is: {server: {host: "[MASKED]", port: 80}, ratio: "[MASKED]"}}

- name: a .env file masks whatever is made from its encrypted values
  files:
    app-config.yaml: "a: ${NAME}\nb: x-${QUOTED}\nc: ${BUILT}\nd: ${OPEN_unencrypted}\ndb: {host: base}\n"
    .env.local: "BUILT=x-${NAME}\n"
    .env: &variables |
      NAME=ENC[AES256_GCM,data:Bj57YsFj1AuCTA3DMA==,iv:77+UfwzmolHgdi7PEDMmh7O0GlrUx2JU3KrjRe1EycE=,tag:C3rAp3KKc7HWK3Mc72dVsw==,type:str]
      QUOTED=ENC[AES256_GCM,data:4G5X0gQg8LsEFgHB,iv:BFuQNuKeeJKkkvqzNd1lVDLB4jVEYzeHBJBxKWlL2zA=,tag:BulhfC7Mpx5nKoxyMl3VpA==,type:str]
      APP_DB__HOST=ENC[AES256_GCM,data:neAnEHNIxQvUK4s=,iv:S32RFWn8biXBPhUS327mhgUQeLxtqh0CEIXVMEIKXok=,tag:wr2Y4hocVYqZPsD8Yi5uMg==,type:str]
      OPEN_unencrypted=open
      sops_age__list_0__map_enc=-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBRdjY5ZzhjOVluVlRJdjRD\nTGZaalZxOHJHMHRnNyt5czB5NTRSNkpnV2xrCnA4ZCtaTUltLzM4dUNXWFFsN3V6\nUjY4ZkczajJpSlRHaC9icldLWGtoUTgKLS0tIEVQUEFSQXp6N3dGU0k3MzVFL3NW\nRmtaK0lNdkE2d2YyUjFtZ2RWMU5QYjgKQVrBJeJsi3VTn2odBcVISkHHMt15FjaG\nJiNox7QeVj/zBtKpUaL6S5XrCP5KBIke/ps2XKjl8Y5bvo1xo7fX9g==\n-----END AGE ENCRYPTED FILE-----\n
      sops_age__list_0__map_recipient=age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
      sops_lastmodified=2027-01-02T14:00:15Z
      sops_mac=ENC[AES256_GCM,data:24A8Dy+MWnTwE+ooSDKv7bLGtmdQ2wzuzsIHqEawf6vPYAuoylv6V4Rb1Jbc4sVPbkFfnKTA7YO03d5MLspaQz1i9qAfFJtKY3iy2q87Nae6Gz9+WI7qiz3wAx+gUnBezg0Wa82lOeby4XZC+y8+WaUz/0kFzx7hOkmUe5Z+wmE=,iv:Q1c2fcACClZwdDmAlAmnSh4rhDeYyx8nYeVLt6Q2ETw=,tag:szMkkyqm8FEELWQ7Ggg1bg==,type:str]
      sops_unencrypted_suffix=_unencrypted
      sops_version=3.13.1
  env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env, .env.local], env_prefix: APP_}
  hidden: *hidden
  expect:
    - {get: "", is: {a: "canary${HOME}", b: x-canary two, c: "x-canary${HOME}", d: open, db: {host: canary-host}}}
    - {snapshot: , is: {a: "[MASKED]", b: "[MASKED]", c: "[MASKED]", d: open, db: {host: "[MASKED]"}}}
    - {explain: b, like: {value: "[MASKED]", env_file_lines: [".env:2"]}}
    - {get_int: a, error: type_mismatch}
    - {get_bool: db.host, error: type_mismatch}

- name: a layer that appears and changes is followed, and one that is tampered with is refused
  yaml: "db: {user: base}\n"
  process_env: {SOPS_AGE_KEY: *key, REGION: eu}
  hidden: *hidden
  expect:
    - {on_change: db.user, name: s}
    - write: app-config.local.yaml
      text: &second |
        db:
            user: ENC[AES256_GCM,data:/5fw7pxIJxGoqu+tYw==,iv:BkDmqAM9DzkF2nkgEWLvJv9nCPoKIObyZxAGis5OWxw=,tag:5aOeK+QhC3wHH15lz7z1wA==,type:str]
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBiK1BrTEM5Uy9ZSVA5eHN2
                    a0IwUTMrTkh5WE5sUDByRjhQWStIOFFyZGx3Ci82T1RMbVRUUk42ZEtlN2x5QnR2
                    ZC9RUU9ONjVMYWtmYmhmOWh6U0VNVVkKLS0tIEU4cG5wazZxYjZ1TXhGeFpJSG9I
                    bnF0ZVgrTHhvTjNUc2liMFZ1c0NTMmcKfwahY0X97HvLdrHQDrfjMAmQCstCdEAY
                    nxd9BKLa54iKS3PepbKxqZRn+njdBoOcpJqnEBLsXu0C4thckWmKnw==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            lastmodified: "2027-01-02T14:00:15Z"
            mac: ENC[AES256_GCM,data:VNZXulSRXdpdGKO/VGHKDAjKbN9yoOjR8XgNkLS68np6vRD+hAnley3QsCXOecmtipeR4IXcCFsq6l+j6jYKYg65UzW2K1S5BBouArLQyiwLTLf6IdeY8R78V+vAnStudyznIYUdWKVTJl8wMAQPjqdrn6ruKF7k9lzY6BW0L+4=,iv:GnQSMPOKOK26BdeX0DilbKpvsOOwQQE7m3Z1YrWQZXs=,tag:HYGcVdjwrDkHHn2XUnj3VQ==,type:str]
            unencrypted_suffix: _unencrypted
            version: 3.13.1
    - {events: s, like: [{old_value: base, new_value: canary-second}]}
    - {write: app-config.local.yaml, text: *first}
    - {events: s, like: [{new_value: "canary${USER}$$"}]}
    - {begin_write: app-config.local.yaml, text: "added: 1\n"}
    - {finish_write: *second}
    - {warnings: , mention: [[MAC does not match]]}
    - {get: db.port, is: 5432}

- name: a .env file is followed
  files: {app-config.yaml: "a: ${NAME}\n", .env: *variables}
  process_env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env]}
  hidden: *hidden
  expect:
    - {on_change: a, name: s}
    - write: .env
      text: |
        NAME=ENC[AES256_GCM,data:FF64k9fcK/IsyIesFA==,iv:NLfg8qRxZCoo5yyLWWmpBtR9LNjo9DBO1WNCCcu1IXo=,tag:scWaf/9XPvtPingz1ka2lg==,type:str]
        sops_age__list_0__map_enc=-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBDNWtnRlhxakMrMkVOZHJM\nT0t4ZlEzQzNZNUFhZjVKckZGVnI0S3pnR2k4Ci8veTFUam5jM1crVWVUeXhRcGRi\ndmV1VXFNTkRZUDhyTzI2WFQ3ajFmNzgKLS0tIEIyM2lIRXJleEMxUGpONHozbTVJ\nK2FOMUZtSFNXeCtLbHhiNFd2YjJ1VTgKwax6D30HJ96eqFpKMgBsy49JZPSR82xH\nDqR+oxI8NCfoGNaBmInkDWPSHuL/rMmWXX+6OWe8RdSAqZV0eG5f+Q==\n-----END AGE ENCRYPTED FILE-----\n
        sops_age__list_0__map_recipient=age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
        sops_lastmodified=2027-01-02T14:00:15Z
        sops_mac=ENC[AES256_GCM,data:tYbX7S0oz8sn/88EGcTTdGmjwV5UysMFtz+mqaWdlAOiiSZhFAmu7bdt99uT/xb32Uk0biFGXUh6pWBLKLNegEPUDkTSKrN0cu3S3T1DlmkNM1KnP/bYurTUot0fKaigT95e1O3AHXTq9B9PzTaYg4opV9T4Lig1Ud3NSWsRP7o=,iv:xV4DNtETZyKF4DqGZy5u+NB3ShflnDVaxEGiup84gug=,tag:Bl2VVf2hAJMi9QEnFUMleg==,type:str]
        sops_unencrypted_suffix=_unencrypted
        sops_version=3.13.1
    - {events: s, like: [{new_value: canary-second}]}
    - {snapshot: , is: {a: "[MASKED]"}}

- name: another key
  files: {app-config.yaml: *second}
  env: {SOPS_AGE_KEY: AGE-SECRET-KEY-1FS3Z7FM5SYYVWP8ST66F7P9E86A70QFDTJRQERJ9J3FXY8VKCZEQRKZUVS}
  hidden: *hidden
  load_error: {reason: secret_permission_denied, line: 3, mentions: [age1yypx8fjc, SOPS_AGE_KEY holds another key]}

- name: the key where its file's name belongs
  files: {app-config.yaml: *second}
  env: {SOPS_AGE_KEY_FILE: *key}
  hidden: *hidden
  load_error: {reason: secret_permission_denied, mentions: [the file in SOPS_AGE_KEY_FILE does not exist]}

- name: a value added by hand
  files: {app-config.yaml: ["added: canary\n", *second]}
  env: {SOPS_AGE_KEY: *key}
  hidden: *hidden
  load_error: {reason: parse_error, source_id: "yaml:app-config.yaml", mentions: [MAC does not match, sops edit]}

- name: a variable added by hand
  files: {app-config.yaml: "a: 1\n", .env: [*variables, "ADDED=canary\n"]}
  env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env]}
  hidden: *hidden
  load_error: {reason: parse_error, source_id: "dotenv:.env", mentions: [MAC does not match]}

- name: a value copied to another key
  files:
    app-config.yaml:
      - &copied "copy: ENC[AES256_GCM,data:/5fw7pxIJxGoqu+tYw==,iv:BkDmqAM9DzkF2nkgEWLvJv9nCPoKIObyZxAGis5OWxw=,tag:5aOeK+QhC3wHH15lz7z1wA==,type:str]\n"
      - *second
  env: {SOPS_AGE_KEY: *key}
  load_error: {reason: parse_error, path: copy, line: 1, mentions: [changed or moved]}

- name: a file that has lost SOPS's own section
  files: {app-config.yaml: *copied}
  load_error: {reason: parse_error, mentions: [SOPS, cut short]}

- name: a file for keys of another kind
  files: {app-config.yaml: [*copied, "sops: {pgp: [{fp: A}]}\n"]}
  load_error: {reason: parse_error, line: 2, mentions: [pgp keys are not supported]}

# sops 3.13.1 wrote this file, for a key that protects nothing else. Its second document kills the flag.

- name: a kill in a file with two documents gets through only if the file is authentic
  yaml: "port: 1\nflags: {a: {default: true}}\n"
  process_env: {SOPS_AGE_KEY: AGE-SECRET-KEY-1MEY394A680MHE43JQ0F0FWJYD98356DK05UKFJZQMV0GSL7ZZZJQDXE0GS}
  load: {watch: false}
  expect:
    - {flags: }
    - {begin_write: app-config.yaml, text: "added: 1\n"}
    - finish_write: &documents |
        port: ENC[AES256_GCM,data:0A==,iv:rzEZssYhgKHRulAdoNJAshmmrtxKKFg5yWOPyfrnfdA=,tag:KWWviEOFTklNmb9dPuAs2w==,type:int]
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBhUkxsL0ZhTHIwaUFhNW4w
                    NnVaZ0tmY3hiSzM1RXlXVnptT3hrQ1hPK0EwCjVHVVNJUUNzR3o2d0pFZW5vTkVr
                    SmtPeFA1c2tCTHFQTDIxR2hMUmZMM0kKLS0tIHRpN211ajBNV2ZQRU14d2JxbkZh
                    a0tIeFg1YjdQSDNmc3ByVTJFOE1JZ2cKupWk3JPKR4j+fpz7p5hwt0N2S3u7k0G5
                    94UOF9/+PxAF8l0TT2fcFlfnEUvt3vr5/lro8okNdkTSD0aczquS1w==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            lastmodified: "2027-01-02T16:42:06Z"
            mac: ENC[AES256_GCM,data:D8ZzgdJ+ZmeZy/Y9brSbrkmY4DXcOrc78u+2hdYPkDMEu9TcARRZYLnX44eO/60pYdGbHJ4cN/thRhku4xgPU6ReqbRYJa4jdekJVpiw0INVqL2nAQ6J5L4nv+MV/v8YkQ8sIp7yWNheSYb2gDwft4XlQHebmpkIVmA60Emk35A=,iv:d0VXS1Aq1hZCo0OBEPO3k0Ro76ozhgZgVYDQ8njXDl4=,tag:A/03zuaLvH3qFQZy1tRphw==,type:str]
            unencrypted_suffix: _unencrypted
            version: 3.13.1
        ---
        flags:
            a:
                default: ENC[AES256_GCM,data:68XTJQ==,iv:Mh9xEo/RlJmIT+BqihQkbuVtIdrOzmqbkFMu9VsAG9I=,tag:XzLub19YrCuvJzkIpINH6g==,type:bool]
                killed: ENC[AES256_GCM,data:8/f4sg==,iv:ihD3d/Q/pKPG3GFgOK1RHlqKks6Lsphw/7sfZqkDNfE=,tag:fLB6AaG0/Vz2dSehroHhIw==,type:bool]
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBhUkxsL0ZhTHIwaUFhNW4w
                    NnVaZ0tmY3hiSzM1RXlXVnptT3hrQ1hPK0EwCjVHVVNJUUNzR3o2d0pFZW5vTkVr
                    SmtPeFA1c2tCTHFQTDIxR2hMUmZMM0kKLS0tIHRpN211ajBNV2ZQRU14d2JxbkZh
                    a0tIeFg1YjdQSDNmc3ByVTJFOE1JZ2cKupWk3JPKR4j+fpz7p5hwt0N2S3u7k0G5
                    94UOF9/+PxAF8l0TT2fcFlfnEUvt3vr5/lro8okNdkTSD0aczquS1w==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            lastmodified: "2027-01-02T16:42:06Z"
            mac: ENC[AES256_GCM,data:D8ZzgdJ+ZmeZy/Y9brSbrkmY4DXcOrc78u+2hdYPkDMEu9TcARRZYLnX44eO/60pYdGbHJ4cN/thRhku4xgPU6ReqbRYJa4jdekJVpiw0INVqL2nAQ6J5L4nv+MV/v8YkQ8sIp7yWNheSYb2gDwft4XlQHebmpkIVmA60Emk35A=,iv:d0VXS1Aq1hZCo0OBEPO3k0Ro76ozhgZgVYDQ8njXDl4=,tag:A/03zuaLvH3qFQZy1tRphw==,type:str]
            unencrypted_suffix: _unencrypted
            version: 3.13.1
    - {reload: , error: {reason: reload_rejected, cause: parse_error, mentions: [MAC]}}
    - {evaluate: a, like: {value: true}}
    - {write: app-config.yaml, text: *documents}
    - {reload: , error: {reason: reload_rejected, cause: parse_error, mentions: [a second document]}}
    - {evaluate: a, like: {value: false, reason: kill_switch}}
    - {get_int: port, is: 1}

# sops 3.13.1 wrote these files, for a key that protects nothing else. Each edit keeps the MAC right.

- name: a kill replaced by its text under another name
  files:
    app-config.yaml:
      - &part1 |
        flags:
            a:
                description: "True"
                default: ENC[AES256_GCM,data:jABS8Q==,iv:oAVqQpY/tyexycHQg0r66ow8XJu4J5w6ab3Wuh+PjI0=,tag:R1zciPIa0R21yWV+KIjzvw==,type:bool]
      - &part2 |
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBXOXpCbFgwYk1KK0NhYTZk
                    L2xmYnNlQzRkNEExZ2FueGc3RStaMjFQQ3lNCjhYbk5EcjhpMWJ2bHJUa3hDRU8w
                    WjhKaTZyd2dzUkZaSjhkdTZFQnUydGsKLS0tIElCNG4vZmtWTXE1bTVWVUprZXBH
                    dytvRWxQNVlsaWdTK2NRdE4wYXQ4NkUKSw2ibgdAIR7nCnFs2qWwRtDYtD/ju7c+
                    m/mztF+1+KT2lqFZxYaSbF/Rr7fVbaHVZeHAMJf1eDB3EOL82EMvhw==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            lastmodified: "2027-01-02T14:51:34Z"
            mac: ENC[AES256_GCM,data:cGZqoD4kmgMjcoqQqqyyYtKb7s9C118INO0a43UmihLmubPOYtgzQsM50mM/Xu4UGX66khUrfeSx4hV6lLGXTX74bdQW9h2JycxTxg7OvPZE178E6jr0ELgQ7lQpXvP8hUValAHG5UZXFxxNE1FfQyPDoS6ljBQpfvGdmUlVxL0=,iv:osvY0VSXFeQvmnf65O8RPUT59UdaQUeW+mN9rGn1veI=,tag:Ko/EhZP+B/QvIF1fmRKC5w==,type:str]
            version: 3.13.1
      - "    unencrypted_suffix: _unencrypted\n"
  env: {SOPS_AGE_KEY: &key AGE-SECRET-KEY-1MEY394A680MHE43JQ0F0FWJYD98356DK05UKFJZQMV0GSL7ZZZJQDXE0GS}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: a file with no rule has the usual suffix
  files:
    app-config.yaml:
      - *part1
      - *part2
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: a rule that says that nothing is encrypted
  files:
    app-config.yaml:
      - *part1
      - *part2
      - "    unencrypted_regex: .\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is encrypted, though"]}

- name: two rules
  files:
    app-config.yaml:
      - &part3 |
        flags:
            a:
                killed: ENC[AES256_GCM,data:JBl8ww==,iv:UqIb/c18sGVbXBiwtYEFX6AYv3Dy8vlmCt5CjoxPAp4=,tag:5cF0E/PG8mUpVbDWAGdqgw==,type:bool]
                default: ENC[AES256_GCM,data:jABS8Q==,iv:oAVqQpY/tyexycHQg0r66ow8XJu4J5w6ab3Wuh+PjI0=,tag:R1zciPIa0R21yWV+KIjzvw==,type:bool]
      - *part2
      - "    unencrypted_suffix: _unencrypted\n"
      - "    encrypted_regex: x\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["only one"]}

- name: a pattern that cannot be read
  files:
    app-config.yaml:
      - *part3
      - *part2
      - "    encrypted_regex: (\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["not supported"]}

- name: "\"\" is appended"
  files:
    app-config.yaml:
      - *part3
      - *part2
      - "added: \"\"\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["after SOPS's own section"]}

- name: "null is appended"
  files:
    app-config.yaml:
      - *part3
      - *part2
      - "added: null\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["after SOPS's own section"]}

- name: "{} is appended"
  files:
    app-config.yaml:
      - *part3
      - *part2
      - "added: {}\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["after SOPS's own section"]}

- name: "[] is appended"
  files:
    app-config.yaml:
      - *part3
      - *part2
      - "added: []\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["after SOPS's own section"]}

- name: "{a: {killed: null}} is appended"
  files:
    app-config.yaml:
      - *part3
      - *part2
      - "added: {a: {killed: null}}\n"
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["after SOPS's own section"]}

- name: encrypted_suffix is followed
  files:
    app-config.yaml:
      - &part4 |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        # shut
        c_shut:
            - name: ENC[AES256_GCM,data:p3vCyZE/,iv:MvELOHUa/yrxGWv2P0BieQvLW4XZZ5z+hgfPk3i5Hls=,tag:xLCMHNmPHCDi26J9tDRQKg==,type:str]
      - &part5 |
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBOLzVNTXFzS2lDRXM3Z1Bo
                    ZkpxSFFkcTNsNFlsSlFKYVBRcGc3ZGczRzAwCktIdDdNSnNkRmFGN2s4TUM2STFN
                    NTgrSDBnS0FkMU9NWUhHRnphZU9jVXMKLS0tIC9FZlByTWVJVTJDRlZhOENkMi9L
                    RUQxUkxOTTBsZ1NlYzhDc3E1QTVLQjgK21l/hfcsW0XYJlAoCnvWd/FUquOLeIdw
                    I9XdcPp0BeSLjSM99KxlrPUrRM8doLPuTqCc0xlQpeCfsCjCZDNaaA==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            encrypted_suffix: _shut
            lastmodified: "2027-01-02T14:51:34Z"
            mac: ENC[AES256_GCM,data:au9/ySb1eSvvt0wwiMkZd+X78WNtK62Bb/ADEfNf1CmBfAglzuVFLaGHF6gAAfBY89ocqiDOcJMR4/p9BcRPBU6hF7xRdKZqqBX1NQrSF2Nxocqn4dh3gbpof5Dvs8of549RTSwYZEZo0N9GsHjrna+G3ZK7ngePS06vkRVVJew=,iv:khE9KAjKX7P5dTHIw4iP4SAmeyMGH9x0GZ8vGfH9xsQ=,tag:uyIArCxphl/3nnXCU3D0Zw==,type:str]
            version: 3.13.1
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  expect:
    - {snapshot: , is: {a_open: "one\n# shut\n", b_open: "x # shut", c_shut: [{name: "[MASKED]"}]}}

- name: a secret in clear against encrypted_suffix
  files:
    app-config.yaml:
      - |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        # shut
        c_shut:
            - name: canary
      - *part5
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: unencrypted_regex is followed
  files:
    app-config.yaml:
      - &part6 |
        #ENC[AES256_GCM,data:uarXq5M=,iv:UjO/RVIGbCxu5B5I7+smkrfiZJpdp23K0J24uxLWpJ0=,tag:QjFyRAb+Fwlmi/k2H9sFuQ==,type:comment]
        a_open: |
            one
            # shut
        b_open: 'x # shut' #ENC[AES256_GCM,data:iiNA5z4=,iv:UyL7hZLQfQjrv583zhSuaHTb3pLkLXR9N0o3OWvH9Do=,tag:eStF2HHPqn+aDL2viggBPA==,type:comment]
        #ENC[AES256_GCM,data:4XJ1Hf4=,iv:lc28cxp9Y/r/hGbojbJH5v+yG4O2Sdk3x8Qr4lOmkk8=,tag:Jl0ueUrISqA9iNVXlTYjvA==,type:comment]
        c_shut:
            - name: ENC[AES256_GCM,data:nR8jWNhQ,iv:0ljDD0PW61KLGmw8+iee0U8o7AK6pqMocvsvUsJR2Qc=,tag:IGIT4TGGaPsqtsQhFm4pdA==,type:str]
      - &part7 |
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAyRHF2cTA2N3d5SmMrTEIr
                    ZytxcUx6Nnk2REp5TVVzVi9rRFZrY3VEeGlFCi9xaUhQcFZXWU1BWU80YlhtZWdE
                    WjNTdDBXVWVHc3NVdGwraTZFV1R1WTQKLS0tIDRVc0lGaXNGQWkrQjh0M2ZwdC9x
                    N0xQVDh1ZjFlYisvdFVXSEdxbGh6RGMKGhkLP6ZL//lq209aAqiAspNLUX6yfsM1
                    Ui/eHWo7f93jEHpFSHmrjPwLzzCMpxOa4K/m6I48D9vwFcmvP+dXUA==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            lastmodified: "2027-01-02T14:51:34Z"
            mac: ENC[AES256_GCM,data:VtkJTPLNYdIGJDyEE+29s03f5larM2B6fiu5DeLrWOX4teWsXfFUQ3T4x3Xomj2AGi3k0Q3LBcCSk+m2sJAbI+BXmhkznRG3O6GFR7pPf0mV0eXJSvvlrMYHUXLg9T0WajhSpOcBBHm5jgbSIBPlnT2TAhHvA7qR78Dlrr8veQw=,iv:Wf4T6Qz9mqsL+0soE3VZC1fd2uIVyswpNTFWHtWfCpQ=,tag:9SxfOe7EmNgkyiGgPHHPyg==,type:str]
            unencrypted_regex: (?i)^[\w]+\Q_OPEN\E\b
            version: 3.13.1
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  expect:
    - {snapshot: , is: {a_open: "one\n# shut\n", b_open: "x # shut", c_shut: [{name: "[MASKED]"}]}}

- name: a secret in clear against unencrypted_regex
  files:
    app-config.yaml:
      - &part8 |
        #ENC[AES256_GCM,data:uarXq5M=,iv:UjO/RVIGbCxu5B5I7+smkrfiZJpdp23K0J24uxLWpJ0=,tag:QjFyRAb+Fwlmi/k2H9sFuQ==,type:comment]
        a_open: |
            one
            # shut
        b_open: 'x # shut' #ENC[AES256_GCM,data:iiNA5z4=,iv:UyL7hZLQfQjrv583zhSuaHTb3pLkLXR9N0o3OWvH9Do=,tag:eStF2HHPqn+aDL2viggBPA==,type:comment]
        #ENC[AES256_GCM,data:4XJ1Hf4=,iv:lc28cxp9Y/r/hGbojbJH5v+yG4O2Sdk3x8Qr4lOmkk8=,tag:Jl0ueUrISqA9iNVXlTYjvA==,type:comment]
        c_shut:
            - name: canary
      - *part7
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: encrypted_regex is followed
  files:
    app-config.yaml:
      - &part9 |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        # shut
        c_shut:
            - name: ENC[AES256_GCM,data:Q2o5gI0K,iv:6JANmtkb7e1fSj+lp3Dzz546Ds/AEy/bYje++Q1Joj0=,tag:4MM3Pua4TW3wjMJ6Gup5Ng==,type:str]
      - &part10 |
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBhbzJyR0RkaDlPUXRVRVhn
                    UE0vUzNSL3ZiUEI5L2VOV2ovM2dUSkk4SUJRClhqend3SnA5U2dvd0JWQmxIajd2
                    bEJsWVFmdkwranYzMWcxV2FhTmVrbUkKLS0tIEx6WEJudDFKeS9UT1B2NXJJaFFQ
                    UTVMSjN5QzJSemRHa1RicXZuSUhwZUkKrHMI1pQhAu++m1UhAVntSjVvldU+TUv7
                    bu6X+p5Sp3JsTw2+XU6WGrHQF6vJcCFlmGiHDgizbBZY+beqbGiyxg==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            encrypted_regex: shut$
            lastmodified: "2027-01-02T14:51:34Z"
            mac: ENC[AES256_GCM,data:F0bMQQOVC7/unHsmdDjQd0EEqFUZCf3P8Er3SgwsDpmPVnD3vBIPV1HBitWixpHItkmpcg/ffTNHENgwI8C1AjAYwEn9oN9V9fuuMbigNLRwjPC0GieNOGS/d3H8QGarG81VqkUkTbKmsxDlfiJ07LydC8XpW0IE58zR3g0HBNk=,iv:ys3e5gQoQ7XQbqFnAFpGjyzAzI8i50nKunRYKuYZGGI=,tag:6XM5z19kszSa0bMlhtBlhg==,type:str]
            version: 3.13.1
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  expect:
    - {snapshot: , is: {a_open: "one\n# shut\n", b_open: "x # shut", c_shut: [{name: "[MASKED]"}]}}

- name: a secret in clear against encrypted_regex
  files:
    app-config.yaml:
      - |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        # shut
        c_shut:
            - name: canary
      - *part10
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: unencrypted_comment_regex is followed
  files:
    app-config.yaml:
      - &part11 |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        #ENC[AES256_GCM,data:djR7MSo=,iv:JNPnFIi56sfedDqIIxaJH9MRC4woNz1pp47gH1RHb2s=,tag:tvEH20hYCmuWRfr6d19BLQ==,type:comment]
        c_shut:
            - name: ENC[AES256_GCM,data:EX4LdCo/,iv:5MrOrWLc52ZFxeytoUxOYfY7Ei3ulWWUZZyunYKcMbk=,tag:Bam1OI4qvWUPPhU3aRrMYQ==,type:str]
      - &part12 |
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB0TnI0Qkl1SzZBd0RRYVlG
                    SDFMam9lK1R6N2owUEhGQURRdVlPMnJLSUg0CnlEVFBVZlUwRlJEeENNSitrWUhu
                    VUJ1RStqZW9oYnpWbXBrUlRTK1V1MW8KLS0tIDdmb3pxWFpweUM2bVNnTnQwWWMz
                    U3k3YnVrN2FJU0UrSkdHQkdxU1phNGcKIi1tiXWohUCbnsVstNsIvjGOE43esveX
                    PkUQm+dw9IHLXJ+6KQN5MIVAj7m/zKsLixrvggzeTSYRxBZoqCR2/w==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            lastmodified: "2027-01-02T14:51:34Z"
            mac: ENC[AES256_GCM,data:beZkQF7K8o37JpZ48EDY3bkpcyEp2i3gKISnnrIrg+gI7Ogu/TEDKsW9n1pF5nHr4K4jxZiqffJMU9ShKbiBJHE9GBID38E9FVvQQ3YgU/fLk8bSie1FqcVQEOsXXQKi8CLtU5DESJiAgWpRFSZA+fSQ2DtVLqlsqdnZLCBzK1s=,iv:Bz90TbzbHRqcHJudI00jUpPa0FyBgatbIGVKpoOkX2c=,tag:5an7hm+1lAoUX2azwT9C3Q==,type:str]
            unencrypted_comment_regex: ^ open
            version: 3.13.1
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  expect:
    - {snapshot: , is: {a_open: "one\n# shut\n", b_open: "x # shut", c_shut: [{name: "[MASKED]"}]}}

- name: a secret in clear against unencrypted_comment_regex
  files:
    app-config.yaml:
      - &part13 |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        #ENC[AES256_GCM,data:djR7MSo=,iv:JNPnFIi56sfedDqIIxaJH9MRC4woNz1pp47gH1RHb2s=,tag:tvEH20hYCmuWRfr6d19BLQ==,type:comment]
        c_shut:
            - name: canary
      - *part12
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: encrypted_comment_regex is followed
  files:
    app-config.yaml:
      - &part14 |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        # shut
        c_shut:
            - name: ENC[AES256_GCM,data:NbpAZNbP,iv:3eP11VVwu+kePaMZaEWeLNhUKOc6kEQ8gFsmdz8pZMc=,tag:Ig0L+mvpfsYdFwMlrqf0MQ==,type:str]
      - &part15 |
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSArQks4d25oamFzZy9ZamRs
                    MUlUdzBhN21Ga0N2UWkvSmE2eE43eU1CVlhZClJJbVJxblozS2E0Wm90RnRoTnJq
                    WmVXSDdHL0YzTGhjOXNXN3JDNFl5MWsKLS0tIFVQSEpkam10cHNZS2h6cFE5SVYw
                    aUpiV2V0U1JBcUF4S3F2TUxXd05EZlUKRFDPwz487gGE7H7NGSSqc/G5ZKFmLl75
                    35xK+3xkhWQaEvWdqqaTz5T4OJgmOv41i8qG5U2JsOqfxepajwwvYA==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            encrypted_comment_regex: ^ shut
            lastmodified: "2027-01-02T14:51:34Z"
            mac: ENC[AES256_GCM,data:7P2g70lsgToqOlLrtLxsFDT+HUT2cyKJWN1YG1powd/JMWC0ZTGzCc7G5rV4zzp/MyBgJ101ZH7iVeVNqfu51ycycLhzCEqMS8bj1rIbgPzF9hWUCKolLHyCkPIMSe/hSK39dLw7gKAJ9DJf7D86sUC9kTSeBtgdY9O5pZwFyYQ=,iv:3ns4kHEHEYKUOOFP/bgTl3Zfx0OWxdjdc0z60zmqynU=,tag:MuwHsfPsp9hd/9nOxp8wsg==,type:str]
            version: 3.13.1
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  expect:
    - {snapshot: , is: {a_open: "one\n# shut\n", b_open: "x # shut", c_shut: [{name: "[MASKED]"}]}}

- name: a secret in clear against encrypted_comment_regex
  files:
    app-config.yaml:
      - |
        # open
        a_open: |
            one
            # shut
        b_open: 'x # shut' # open
        # shut
        c_shut:
            - name: canary
      - *part15
  env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: a variable replaced by its text under another name
  files:
    app-config.yaml: "flags: {a: {default: true, killed: '${KILLED:-false}'}}\n"
    .env:
      - |
        EMPTY=
        OTHER=false
      - &part16 |
        sops_age__list_0__map_enc=-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBTTUo4cHg5RW5hZzhXbFo5\neng2NnNOc1U4d2hVNkNMOVUyejBROURTSkY0ClExK3B6S0FqMldqRXNORjhINFdv\nWnNjMWszams2b1kwUTcwNjNycG03ajQKLS0tIE0zMU8vRW4wVWhkMSt3VnZKMTBS\ndzJOcDJZd09jYThHdG45eWtkYzF0UmMKykx6T+d501507JPwy92p2bDJTYC3QToA\n9aPWg9Cn484M+pscg59hdJtmsb6dSdG2cIpC9Sel1SLMClGK1x/wHg==\n-----END AGE ENCRYPTED FILE-----\n
        sops_age__list_0__map_recipient=age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
        sops_lastmodified=2027-01-02T14:51:34Z
        sops_mac=ENC[AES256_GCM,data:uwELyru64QsDJZ011L56ICf5H4uBWlQzrTrqIXe19U+YdRKi6EtGaeyhFbppAET2ZQhZcvQKcsMYQW3lVkBgwk0uoOivKPg4Sa1g/UrYV2JFNQXTvYdnKbIWXtQMDcn4XfBYAxWdrtMmN9XowNUoBB6YGDWpYbnid4GYShiM1a4=,iv:sHFqWOcimnyogAR1bXT+marWO380o+2nZ6ETeKLvsxY=,tag:twa3K8/oi8wXxARxvA1Bvw==,type:str]
        sops_unencrypted_suffix=_unencrypted
        sops_version=3.13.1
  env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env], watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["is not encrypted"]}

- name: an empty variable is appended
  files:
    app-config.yaml: "flags: {a: {default: true, killed: '${KILLED:-false}'}}\n"
    .env:
      - &part17 |
        EMPTY=
        KILLED=ENC[AES256_GCM,data:yD5gqGM=,iv:EfN4dkd+5cGYVpUBr4boYCcINpJidcID9MkGkNIaNpM=,tag:xeUzUCy3FFcWnit5Yxfsfw==,type:str]
      - *part16
      - "OTHER=\n"
  env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env], watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["after SOPS's own section"]}

- name: KILLED= blanks an encrypted variable
  files:
    app-config.yaml: "flags: {a: {default: true, killed: '${KILLED:-false}'}}\n"
    .env:
      - *part17
      - "KILLED=\n"
      - *part16
  env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env], watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["same name"]}

- name: export KILLED= blanks an encrypted variable
  files:
    app-config.yaml: "flags: {a: {default: true, killed: '${KILLED:-false}'}}\n"
    .env:
      - *part17
      - "export KILLED=\n"
      - *part16
  env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env], watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["same name"]}

- name: a kill beside a variable that is not UTF-8 gets through only if the file is authentic
  files:
    app-config.yaml: "flags: {a: {default: true, killed: '${KILLED:-false}'}}\n"
    .env:
      - *part17
      - *part16
  process_env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env], watch: false}
  expect:
    - {flags: }
    - {begin_write: .env, text: "ADDED=1\n"}
    - finish_write: &env_kill |
        KILLED=ENC[AES256_GCM,data:7L3ncA==,iv:9frhYUvZWa/K1IftiJ4CZbnk++3zTQkUfo3TIdvFmYo=,tag:fJWW/jXnJJQnfsHwUBWuHw==,type:str]
        X=ENC[AES256_GCM,data:+Q==,iv:AcyORfOUexf/w0DtiY3ixvyKAE6APRDAwGz0A72J+XE=,tag:/38/achQZ2KGbBbUp2T3qw==,type:str]
        sops_age__list_0__map_enc=-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBEUkp2NDRkTFJURTJXNjlt\nSFpVUXZBQTdZdzdJL2o0cTlhRDc2eGI0MUhnCnhmOC9NbnZFYTdDMEtnU1BHaUU5\ndXhRYUlUTkJGVll1NDJCT08xNVAwUEkKLS0tIDAvejNVTnpyZDMrdm5Ra2U2MUEx\ndGpzZUcwVCs2S01yNCtzamZGUy9td1EK7nbIlDi1oW8Y73ogfcFBO12KQrqQEFUG\nc5BlcK9QA3NU07Df3gXZkxR2CbWfvHK8lNhdzG8OAjW1l3HJWQ8hdg==\n-----END AGE ENCRYPTED FILE-----\n
        sops_age__list_0__map_recipient=age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
        sops_lastmodified=2027-01-02T14:51:34Z
        sops_mac=ENC[AES256_GCM,data:/3Svvl4Xz71DdlpZaqfiSpWliR0dYMhczwvS6voNkGyhLq3OEKgONtZYVNJD63ju6XD3sc/QwQD6MRqNDduQfFCB20P5+Sw2irYZQIYo4SfrEJkEOrHjjAfFSj2P4yqeQYahgtn82LuTht9hyV1M38OWQCW6OHxSQVnVGQYOuTQ=,iv:YsnVk6g8mFyfr/CtUBOrHgcrbWfgKQtLKUtEHIm+MxM=,tag:BNZfQQE78pfnZP7GsnqDgQ==,type:str]
        sops_unencrypted_suffix=_unencrypted
        sops_version=3.13.1
    - {reload: , error: {reason: reload_rejected, cause: parse_error}}
    - {evaluate: a, like: {value: true}}
    - {write: .env, text: *env_kill}
    - {reload: , error: {reason: reload_rejected, cause: parse_error}}
    - {evaluate: a, like: {value: false, reason: kill_switch}}

- name: a kill beside a value that is not UTF-8 gets through only if the file is authentic
  files:
    app-config.yaml:
      - "flags: {a: {default: true}}\n"
  process_env: {SOPS_AGE_KEY: *key}
  load: {watch: false}
  expect:
    - {flags: }
    - {begin_write: app-config.yaml, text: "added: 1\n"}
    - finish_write: &yaml_kill |
        flags:
            a:
                default: ENC[AES256_GCM,data:yJLdjQ==,iv:AvMWTqmEHqzozI0XULrpM/+2pcc3n18zzroeJnNmrLY=,tag:IS0XE8lXXFr1t5fzM/x5ew==,type:bool]
                killed: ENC[AES256_GCM,data:3CQPbw==,iv:mgHTUH1fw9DBvQamkr0NvJokXn13Q869e+6Fbv7tI7k=,tag:KGVoNLQ3KF7mgLLLymdGgQ==,type:bool]
        x: ENC[AES256_GCM,data:5A==,iv:Bilxdjh01VA1SZzTvg2epxQD2tQREizz+5pbUaulCgE=,tag:lQx5nWqjwtLhOaeHtOzPVw==,type:str]
        sops:
            age:
                - enc: |
                    -----BEGIN AGE ENCRYPTED FILE-----
                    YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB5WVJjNzRUTE8vYVdVUFh3
                    dkdueDRkRzFKdTBmOCtRTWEwNllEcEZoRUJFCjZiNDJCaFREbjNTYXVnVW1SLzRk
                    RHpGSDVIeW9JSk5wTlBzZzNsa0Z1TW8KLS0tIGhlVUZ2OGhyQWdiclMyTE00ZTRv
                    VndwUGJkanhRRVpITlZWTmtyeVJjSjAKDKZk/Rryi5Cl0bUNuIdH0H41G/l84Ihl
                    hp6hLBNHRzQzx0Eqb5eCvrvIOPP8EV1nItF5bW3FN4HVHzBjA/EEZw==
                    -----END AGE ENCRYPTED FILE-----
                  recipient: age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8
            lastmodified: "2027-01-02T14:51:34Z"
            mac: ENC[AES256_GCM,data:BC82S+VOBCvJIJs0z+FRDEEqm3TVmIGkOxCn2U0/6Q9yC8ERq4bvhB7U6cpMtI7qBbGvfwGWl7aUASqXJR/7rlF58fyqYgq+myWH3fgFiMmVAJKXmcVJ2YMD/HH4cmGQFm1qsYV2E2P/p5lUBTcZHtrqfBE7V9vGDQ1H87sCdKA=,iv:wP5+gCED1/vbrL1jb6ZqsIBE7DHbaoVg7fWllHVe8kA=,tag:uD59Sk7+RKbs0X8h0T1T3g==,type:str]
            unencrypted_suffix: _unencrypted
            version: 3.13.1
    - {reload: , error: {reason: reload_rejected, cause: parse_error}}
    - {evaluate: a, like: {value: true}}
    - {write: app-config.yaml, text: *yaml_kill}
    - {reload: , error: {reason: reload_rejected, cause: parse_error}}
    - {evaluate: a, like: {value: false, reason: kill_switch}}

- name: the binary format is no .env file
  files:
    app-config.yaml: "flags: {a: {default: true, killed: '${KILLED:-false}'}}\n"
    .env:
      - &part18 |
        {
          "data": "ENC[AES256_GCM,data:UENHvxzEHgkE,iv:Qpo8Hey6o1q5ODsdpfMIIWyDcFCUTjwRtNmTuy9S7QI=,tag:5980u2Br/d5/JjJFaRonyQ==,type:str]",
          "sops": {
            "age": [
              {
                "enc": "-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSArbS9PY3h3eENBTWIrK3gr\nZUM4S3VKYVA5RlRmNzlmYi9waHF1dkhyOFVVCnU2c29wYWlpeE5qUmdpalN1ajZB\nRjZEVTBDZ3d3aVJ1RXlScEJvNHN1UDAKLS0tIE1TSk43THN6a2NiQkdad0ZFakJL\nUDJQOE9nVDAvTEQ0KzBlTDRxQW5RdXMKGJelAryGsGMroJK26j93F0fWWK8RBrDO\n4jhBlA9ulia5jAjxjN7ZQowGfbT8TsvJZckZKDbmExz9jJ+KZseq5g==\n-----END AGE ENCRYPTED FILE-----\n",
                "recipient": "age1yypx8fjcngg0cf4c0p5xgcw0rkkyr6qkpya6yvk3fngr0qupvvxsl0ulr8"
              }
            ],
            "lastmodified": "2027-01-02T14:51:34Z",
            "mac": "ENC[AES256_GCM,data:JnyqrEwUFUiHmeb7RcyyPNkW8VDnkYmvuXUXSNDq31IKH22hdLjli6NUf+0ru60yn2i6eKTHug0bpvTLxbXRUOTJE8wkAwdzdzGTL5ZDMqDdPcogm5M/m8+zLTvVrNmFcd64UvvD4BASba0SQZSzDecF6F5yJ+6PmH1DGegtTds=,iv:iSQzMU3K9SblALLuIf2NAu7CTWKEWaKmT3zp5V11wbA=,tag:fg6waqAj8CeEJA2PV6+e4w==,type:str]",
            "version": "3.13.1"
          }
        }
  env: {SOPS_AGE_KEY: *key}
  load: {env_file: [.env], watch: false}
  hidden: [canary]
  load_error: {reason: parse_error, mentions: ["--input-type dotenv"]}

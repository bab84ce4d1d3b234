use dagstack_config::{is_secret_field, mask_value};
use serde_json::json;

#[test]
fn secrets_inside_text() {
    for (text, expected) in [
        ("postgres://app:pw@db/x", "postgres://app:*@db/x"),
        ("redis://:p@ss@db:1/0", "redis://:*@db:1/0"),
        ("amqp://u:a/b#c?d@host/v", "amqp://u:*@host/v"),
        ("amqp://u:two words@host", "amqp://u:*@host"),
        ("mysql://me@corp:pw@host", "mysql://me@corp:*@host"),
        ("http://u:1234@h http://v:pw@i", "http://u:*@h http://v:*@i"),
        ("https://u:pw@h/@scope/p?to=a@b", "https://u:*@h/@scope/p?to=a@b"),
        ("app:pw@tcp(db:3306)/x", "app:*@tcp(db:3306)/x"),
        ("https://h/?a=1&accessToken=t&b=2", "https://h/?a=1&accessToken=*&b=2"),
        ("Server=h;Password=two words;Db=x", "Server=h;Password=*;Db=x"),
        ("Uid=u;Pwd={a;b};Db=x", "Uid=u;Pwd=*;Db=x"),
        ("host=h password='a\\' b' user=u", "host=h password=* user=u"),
        ("DB_PASSWORD=correct horse battery", "DB_PASSWORD=*"),
        ("A=1\nDB_PASSWORD=ab;cd\nB=2", "A=1\nDB_PASSWORD=*\nB=2"),
        ("DB_PASSWORD=;cd", "DB_PASSWORD=*"),
        ("--password=ab cd", "--password=*"),
        ("-Ddb.password=ab;cd", "-Ddb.password=*"),
        ("java -Ddb.password=ab;cd --token e;f -jar a", "java -Ddb.password=* --token * -jar a"),
        ("user:p@w@proxy.example.com:3128", "user:*@proxy.example.com:3128"),
        ("curl -u admin:pw http://h", "curl -u admin:* http://h"),
        ("sh -c \"mysql -uroot -p'a b' shop\"", "sh -c \"mysql -uroot -p* shop\""),
        ("<db><user>u</user><password>pw</password></db>", "<db><user>u</user><password>*</password></db>"),
        ("run --db-password=pw --fast", "run --db-password=* --fast"),
        ("redis-server --requirepass pw --port 1", "redis-server --requirepass * --port 1"),
        ("run --token 'a b' --no-password --fast", "run --token * --no-password --fast"),
        ("java -Djavax.net.ssl.keyStorePassword=pw -jar a", "java -Djavax.net.ssl.keyStorePassword=* -jar a"),
        ("https://TOKEN@host/repo", "https://*@host/repo"),
        ("git+https://abc:x-oauth-basic@host", "git+https://*:*@host"),
        ("https://abc:@host", "https://*:@host"),
        ("amqp://0123456789abcdef0@host", "amqp://*@host"),
        ("jdbc:oracle:thin:app/pw@db:1521/x", "jdbc:oracle:thin:app/*@db:1521/x"),
        ("https://h/b?sv=1&sig=s&X-Amz-Signature=t&key=k", "https://h/b?sv=1&sig=*&X-Amz-Signature=*&key=*"),
        ("AccountName=a;AccountKey=k==;Suffix=s", "AccountName=a;AccountKey=*;Suffix=s"),
        ("https://hooks.slack.com/services/T0/B0/x", "https://hooks.slack.com/*"),
        ("https://discord.com/api/webhooks/1/x", "https://discord.com/*"),
        ("https://corp.webhook.office.com/webhookb2/a@b/c", "https://corp.webhook.office.com/*"),
        ("https://api.telegram.org/bot1:x/sendMessage", "https://api.telegram.org/*"),
        ("https://chat.test/hooks/abcdefghijklmnopqrstuvwxyz", "https://chat.test/hooks/*"),
        ("-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----\n", "*"),
        ("-----BEGIN PRIVATE KEY-----\na\n-----BEGIN CERTIFICATE-----\nb", "*-----BEGIN CERTIFICATE-----\nb"),
        ("Authorization: Bearer abc", "Authorization: *"),
        ("curl -H 'X-Api-Key:abc' h", "curl -H 'X-Api-Key:*' h"),
        ("Bearer abc", "Bearer *"),
        ("send Basic dTpwdw== first", "send Basic * first"),
        (r#"{"user": "u", "password":"a\"b", "n": 1}"#, r#"{"user": "u", "password":*, "n": 1}"#),
        ("db:\n  password: two words\n  port: 1\n", "db:\n  password: *\n  port: 1\n"),
        ("use eyJhbGciOiJub25lIn0.eyJhIjoxfQ.x here", "use * here"),
    ] {
        assert_eq!(mask_value("note", &text.into()), expected.replace('*', "[MASKED]").into());
    }
}

#[test]
fn text_without_a_secret_is_unchanged() {
    for text in [
        "https://h:8080/to/a@b",
        "https://[::1]:80/a@b",
        "ssh://git@h:22/repo",
        "mongodb://a:1,b:2/?app=x@y",
        "see http://h and write to: a@b",
        "a=1 password= b=2",
        "postgres://app@db/x",
        "https://h/?require_auth=true&token_ttl=30",
        "https://shop.test/webhooks/payment-succeeded",
        "token-service:8080",
        "user:ada@example.com",
        "registry:5000/app@sha256:abc",
        "docker run -u 1000:1000 -p8080 app",
        "require_auth=true token_ttl=30",
        "Enter <password> here",
        "password: too short",
        "Basic plan, with Bearer authentication",
        "-----BEGIN PUBLIC KEY-----\nabc\n-----END PUBLIC KEY-----",
    ] {
        assert_eq!(mask_value("note", &text.into()), text.into());
    }
}

#[test]
fn keys_are_matched_in_any_spelling() {
    for key in ["APIKey", "X-Api-Key", "clientSecret", "DB_PASSWORD", "db.password", "passWord", "Proxy-Authorization"]
    {
        assert!(is_secret_field(key), "{key}");
    }
    for key in ["key", "monkey", "auth", "author", "tokens_per_minute", "keyspace", "valkey", "bypass"] {
        assert!(!is_secret_field(key), "{key}");
    }
}

#[test]
fn no_part_of_a_secret_survives_in_a_message() {
    let tree = json!({"credentials": r#"{"user":"app","pass":hunter2xyz}"#});
    let config = dagstack_config::Config::builder().source(dagstack_config::InMemorySource::new(tree)).load().unwrap();
    assert_eq!(config.scrub(r#"near ass":hunter2... it stops"#), "near [MASKED]... it stops");
}

/// Whether `value` is shown as it is at a dotted path.
fn is_shown(path: &str, value: serde_json::Value) -> bool {
    let tree = path.rsplit('.').fold(value, |inner, key| json!({key: inner})).into();
    mask_value("", &tree) == tree
}

#[test]
fn the_secrets_of_common_frameworks_are_hidden() {
    let paths = "pass pwd passphrase db_pass db_passwd credential accountkey accesskeysecret jwt.key stripe.key \
        SECRET_KEY secret_key_base EMAIL_HOST_PASSWORD APP_KEY AUTH_SALT NEXTAUTH_SECRET PGPASSWORD MYSQL_PWD \
        key-store-password trustStorePass requirepass masterauth bindpw rootpw redis.auth agent.authentication \
        client-key-data secretAccessKey aws_session_token aclToken gcpCredentialJSON secret_id api_keys auth.keys \
        tokens github_token_2 token_for_ci stripe_key_live password_hash basic_auth_users.ada erlang.cookie \
        slack_webhook_url license_key primary_key proxy_pass auth_header secrets.name credentials.user password_file";
    let shown: Vec<_> = paths.split(' ').filter(|path| is_shown(path, json!("hunter2"))).collect();
    assert_eq!(shown, [""; 0]);
    for path in ["password", "pin", "password_admin", "secrets.door", "api_keys"] {
        assert!(!is_shown(path, json!(1234)) && !is_shown(path, json!([1234])), "{path}");
    }
    assert!(!is_shown("secret_url", json!("https://h/abc")) && !is_shown("api_keys.allow", json!(["abc"])));
    assert!(!is_shown("password_admin.default", json!("abc")));
}

#[test]
fn settings_that_only_describe_a_secret_are_shown() {
    let settings = json!({
        "require_auth": true, "use_token": "false", "cors.credentials": true, "authorization.enabled": false,
        "ACCESS_TOKEN_EXPIRE_MINUTES": 30, "password_min_length": "8", "PASSWORD_RESET_TIMEOUT": 259_200,
        "refresh_token.ttl": "720h", "max_tokens": 128_000, "max_output_tokens": 4096, "password_history": 5,
        "token_bucket.burst": 20, "token_url": "https://id.test/token", "proxy_pass": "http://app:8080",
        "password_file": "/run/secrets/db", "sslKeyPath": "server.key", "password_env": "DB_PASSWORD",
        "api_key_header": "X-Api-Key", "secretName": "db", "existingSecret": "db", "existingSecretKey": "url",
        "secretKeyRef.key": "url", "imagePullSecrets": ["registry"], "tolerations": [{"key": "gpu"}],
        "topologyKey": "zone", "partition_key": "id", "publicKey": "abc", "cache.key": "v1", "token_type": "jwt",
        "AUTH_PASSWORD_VALIDATORS": ["a"], "db.auth.host": "h", "session.cookie.domain": "h", "chaosmonkey.level": "a",
        "passenger": "a", "secretary": "a", "tokenizer": "a", "keyAlgorithm": "rsa", "access_key_id": "a",
    });
    let hidden = settings.as_object().unwrap().iter().filter(|(path, value)| !is_shown(path, (*value).clone()));
    assert_eq!(hidden.map(|(path, _)| path).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn any_text_can_be_masked() {
    let pieces = [
        "https",
        "://",
        ":",
        "@",
        "/",
        "=",
        " ",
        "\n",
        "\"",
        "'",
        "\\",
        "--",
        "password",
        "X-",
        "é",
        "{",
        "?",
        "hooks.",
        "hook",
        "Bearer ",
        "-----BEGIN ",
        "PRIVATE KEY",
        "jdbc:oracle:",
        "<",
        ">",
        "</",
        "-u ",
        "mysql -p",
        "@tcp(",
        "eyJ0123456789abcdefghijklm",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let noise: String = (0..rng.usize(..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let masked = mask_value("note", &format!("{noise} db://u:hunter2@h").into());
        assert!(!masked.as_str().unwrap().contains("hunter2"), "{noise}");
        mask_value(&noise, &noise.as_str().into());
    }
}

#[test]
fn an_item_is_hidden_by_what_its_list_says_of_it() {
    let lists = |secret| {
        json!([["mysql", secret, "shop"], ["curl", "-u", secret], [["X-Api-Key", secret], ["Accept", "text"]]])
    };
    assert_eq!(mask_value("note", &lists("-p:hunter2").into()), lists("[MASKED]").into());
    assert!(is_shown("redact", json!(["password", "email"])) && is_shown("command", json!(["ssh", "-p22"])));
}

use dagstack_config::{is_secret_field, mask_value};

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
        ("run --db-password=pw --fast", "run --db-password=* --fast"),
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
    for key in ["key", "monkey", "auth", "author", "tokens_per_minute", "keyspace"] {
        assert!(!is_secret_field(key), "{key}");
    }
}

#[test]
fn no_part_of_a_secret_survives_in_a_message() {
    let tree = serde_json::json!({"credentials": r#"{"user":"app","pass":hunter2xyz}"#});
    let config = dagstack_config::Config::builder().source(dagstack_config::InMemorySource::new(tree)).load().unwrap();
    assert_eq!(config.scrub(r#"near ass":hunter2... it stops"#), "near [MASKED]... it stops");
}

//! The provider, through the official SDK.

use dagstack_config::{Config, DagstackProvider, InMemorySource};
use open_feature::{
    EvaluationContext, EvaluationErrorCode, EvaluationReason, FlagMetadataValue, OpenFeature, StructValue, Value,
};
use serde_json::json;

#[tokio::test]
async fn flags_settings_and_errors() {
    let flags = json!({"f": {"percentage": 50, "allow": ["vip"], "deny": ["bot"]}, "on": {"default": true}});
    let mut tree =
        json!({"flags": flags, "ui": {"theme": "dark", "rows": "20", "zoom": 1.5, "tabs": [1], "none": null}});
    tree["gaps"] = json!({"rows": [1, null, 3]});
    let flags = Config::builder().source(InMemorySource::new(tree)).load().unwrap().flags("flags").unwrap();
    let mut sdk = OpenFeature::default();
    sdk.set_provider(DagstackProvider::new(flags.clone())).await;
    let client = sdk.create_client();
    let ask = async |key: &str, customer: Option<&str>| {
        let context = customer.map(|customer| EvaluationContext::default().with_targeting_key(customer));
        let details = client.get_bool_details(key, context.as_ref(), None).await.unwrap();
        assert_eq!(details.variant.unwrap(), if details.value { "on" } else { "off" });
        (details.value, details.reason.unwrap())
    };

    assert_eq!(ask("f", Some("vip")).await, (true, EvaluationReason::TargetingMatch));
    assert_eq!(ask("f", Some("bot")).await, (false, EvaluationReason::TargetingMatch));
    assert_eq!(ask("f", Some("c-0000000")).await, (true, EvaluationReason::Split));
    assert_eq!(ask("f", None).await, (false, EvaluationReason::Default));
    assert_eq!(ask("on", Some("vip")).await, (true, EvaluationReason::Default));
    flags.kill("f", true).unwrap();
    assert_eq!(ask("f", Some("vip")).await, (false, EvaluationReason::Disabled));
    let metadata = client.get_bool_details("f", None, None).await.unwrap().flag_metadata.values;
    assert_eq!([&metadata["reason"], &metadata["version"]], [&"kill_switch".into(), &FlagMetadataValue::Int(2)]);

    assert_eq!(client.get_string_value("ui.theme", None, None).await, Ok("dark".into()));
    assert_eq!(client.get_int_value("ui.rows", None, None).await, Ok(20));
    assert_eq!(client.get_float_value("ui.zoom", None, None).await, Ok(1.5));
    let ui: StructValue = client.get_struct_value("ui", None, None).await.unwrap();
    assert_eq!((ui.fields.len(), &ui.fields["tabs"]), (4, &Value::Array(vec![Value::Int(1)])));

    let codes = [
        client.get_bool_value("unknown", None, None).await.unwrap_err(),
        client.get_int_value("ui.theme", None, None).await.unwrap_err(),
        client.get_struct_value::<StructValue>("ui.tabs", None, None).await.unwrap_err(),
        client.get_struct_value::<StructValue>("gaps", None, None).await.unwrap_err(),
        client.get_string_value("on", None, None).await.unwrap_err(),
        client.get_string_value("ui[", None, None).await.unwrap_err(),
    ];
    use EvaluationErrorCode::{FlagNotFound, ParseError, TypeMismatch};
    assert_eq!(
        codes.map(|error| error.code),
        [FlagNotFound, TypeMismatch, TypeMismatch, TypeMismatch, TypeMismatch, ParseError]
    );
}

#[tokio::test]
async fn variants_and_attributes() {
    let rules = json!([{"when": {"plan": "pro", "team.seats": {"gt": 5}}, "serve": "many"}]);
    let tree = json!({"flags": {"rows": {"variants": {"few": 10, "many": 50}, "default": "few", "rules": rules}}});
    let flags = Config::builder().source(InMemorySource::new(tree)).load().unwrap().flags("flags").unwrap();
    let mut sdk = OpenFeature::default();
    sdk.set_provider(DagstackProvider::new(flags)).await;
    let client = sdk.create_client();
    let team = open_feature::EvaluationContextFieldValue::new_struct(StructValue::default().with_field("seats", 6));
    let context = EvaluationContext::default().with_custom_field("plan", "pro").with_custom_field("team", team);

    let details = client.get_int_details("rows", Some(&context), None).await.unwrap();
    assert_eq!((details.value, details.variant.as_deref()), (50, Some("many")));
    assert_eq!(client.get_float_value("rows", None, None).await, Ok(10.0));
    assert_eq!(client.get_bool_value("rows", None, None).await.unwrap_err().code, EvaluationErrorCode::TypeMismatch);
}

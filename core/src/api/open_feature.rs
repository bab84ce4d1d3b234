//! A provider for the official OpenFeature SDK.

use open_feature::{
    EvaluationContext, EvaluationContextFieldValue, EvaluationError, EvaluationErrorCode, EvaluationReason,
    EvaluationResult, FlagMetadata, StructValue, async_trait,
    provider::{FeatureProvider, ProviderMetadata, ResolutionDetails},
};

use super::Flags;
use dagstack_host::{ErrorCode, Resolution, ValueKind, resolve};
use dagstack_values::{Error, FromValue, Map, Reason, Value, convert::mismatch};

/// Evaluates flags, with the targeting key as the customer id and the context's fields as attributes. A string, a
/// number or a struct that is no flag is read from the configuration by path.
#[derive(Debug)]
pub struct DagstackProvider {
    flags: Flags,
    metadata: ProviderMetadata,
}

impl DagstackProvider {
    /// Answers from these flags, and from the configuration that they are part of.
    pub fn new(flags: Flags) -> Self {
        DagstackProvider { flags, metadata: ProviderMetadata::new("dagstack-config") }
    }

    fn resolve<T: FromValue>(&self, kind: ValueKind, key: &str, context: &EvaluationContext) -> Resolved<T> {
        let (view, flags) = (self.flags.config.view(), self.flags.snapshot());
        let attributes = context.custom_fields.iter().map(|(name, value)| (name.as_str(), attribute(value))).collect();
        let customer_id = context.targeting_key.as_deref().unwrap_or_default();
        details(resolve(&view, &flags, kind, key, Some(customer_id), &attributes).unwrap_or_else(Error::into))
    }
}

type Resolved<T> = EvaluationResult<ResolutionDetails<T>>;

#[async_trait]
impl FeatureProvider for DagstackProvider {
    fn metadata(&self) -> &ProviderMetadata {
        &self.metadata
    }

    async fn resolve_bool_value(&self, key: &str, context: &EvaluationContext) -> Resolved<bool> {
        self.resolve(ValueKind::Boolean, key, context)
    }

    async fn resolve_int_value(&self, key: &str, context: &EvaluationContext) -> Resolved<i64> {
        self.resolve(ValueKind::Integer, key, context)
    }

    async fn resolve_float_value(&self, key: &str, context: &EvaluationContext) -> Resolved<f64> {
        self.resolve(ValueKind::Float, key, context)
    }

    async fn resolve_string_value(&self, key: &str, context: &EvaluationContext) -> Resolved<String> {
        self.resolve(ValueKind::String, key, context)
    }

    async fn resolve_struct_value(&self, key: &str, context: &EvaluationContext) -> Resolved<StructValue> {
        let ResolutionDetails { value, variant, reason, flag_metadata } =
            self.resolve::<Value>(ValueKind::Object, key, context)?;
        let fields = value.as_map().ok_or_else(|| mismatch("a map", &value)).and_then(to_struct);
        let mismatch = |why| failure(ErrorCode::TypeMismatch, Error::new(Reason::TypeMismatch, key, why).to_string());
        let value = fields.map_err(mismatch)?;
        Ok(ResolutionDetails { value, variant, reason, flag_metadata })
    }
}

/// The SDK's struct may be of any type. Its own values and ours are understood, and any other counts as missing.
fn attribute(field: &EvaluationContextFieldValue) -> Value {
    match field {
        EvaluationContextFieldValue::Bool(flag) => (*flag).into(),
        EvaluationContextFieldValue::Int(integer) => (*integer).into(),
        EvaluationContextFieldValue::Float(float) => (*float).into(),
        EvaluationContextFieldValue::String(text) => text.as_str().into(),
        EvaluationContextFieldValue::DateTime(time) => (time.unix_timestamp_nanos() as f64 / 1e9).into(),
        EvaluationContextFieldValue::Struct(any) => (any.downcast_ref().cloned())
            .or_else(|| any.downcast_ref().map(from_value))
            .or_else(|| any.downcast_ref().map(from_struct))
            .unwrap_or_default(),
    }
}

fn from_struct(value: &StructValue) -> Value {
    Value::Map(value.fields.iter().map(|(name, value)| (name.as_str(), from_value(value))).collect())
}

fn from_value(value: &open_feature::Value) -> Value {
    match value {
        open_feature::Value::Bool(flag) => (*flag).into(),
        open_feature::Value::Int(integer) => (*integer).into(),
        open_feature::Value::Float(float) => (*float).into(),
        open_feature::Value::String(text) => text.as_str().into(),
        open_feature::Value::Array(items) => Value::List(items.iter().map(from_value).collect()),
        open_feature::Value::Struct(fields) => from_struct(fields),
    }
}

fn details<T: FromValue>(resolution: Resolution) -> Resolved<T> {
    if let Some((code, message)) = resolution.error {
        return Err(failure(code, message));
    }
    // This SDK gives a provider no default, so only an error lets the caller's stand.
    let no_value =
        || failure(ErrorCode::General, format!("the flag has no value, with the reason {}", resolution.reason));
    let value = resolution.value.as_ref().and_then(T::from_value).ok_or_else(no_value)?;
    let reason = match resolution.reason {
        "STATIC" => EvaluationReason::Static,
        "DISABLED" => EvaluationReason::Disabled,
        "TARGETING_MATCH" => EvaluationReason::TargetingMatch,
        "DEFAULT" => EvaluationReason::Default,
        "SPLIT" => EvaluationReason::Split,
        other => EvaluationReason::Other(other.into()),
    };
    let mut metadata = FlagMetadata::default();
    for (name, value) in resolution.metadata.iter() {
        match value {
            Value::Bool(flag) => metadata.add_value(name, *flag),
            Value::Int(integer) => metadata.add_value(name, *integer),
            Value::Float(float) => metadata.add_value(name, *float),
            other => metadata.add_value(name, other.as_str().unwrap_or_default()),
        }
    }
    let variant = resolution.variant.map(String::from);
    Ok(ResolutionDetails { value, variant, reason: Some(reason), flag_metadata: Some(metadata) })
}

fn failure(code: ErrorCode, message: String) -> EvaluationError {
    let code = match code {
        ErrorCode::FlagNotFound => EvaluationErrorCode::FlagNotFound,
        ErrorCode::TypeMismatch => EvaluationErrorCode::TypeMismatch,
        ErrorCode::ParseError => EvaluationErrorCode::ParseError,
        ErrorCode::InvalidContext => EvaluationErrorCode::InvalidContext,
        ErrorCode::General => EvaluationErrorCode::General(code.as_str().into()),
    };
    EvaluationError { code, message: Some(message) }
}

/// The SDK has no null. A field can be left out, but an item cannot, as the next would take its place.
fn to_struct(map: &Map) -> Result<StructValue, String> {
    let present = map.iter().filter(|(_, value)| !matches!(value, Value::Null));
    let fields = present.map(|(key, value)| Ok((key.into(), to_value(value)?)));
    Ok(StructValue { fields: fields.collect::<Result<_, String>>()? })
}

fn to_value(value: &Value) -> Result<open_feature::Value, String> {
    Ok(match value {
        Value::Null => return Err("a list in it holds a null, which OpenFeature's SDK has no value for".into()),
        Value::Bool(flag) => open_feature::Value::Bool(*flag),
        Value::Int(integer) => open_feature::Value::Int(*integer),
        Value::Float(float) => open_feature::Value::Float(*float),
        Value::String(text) => open_feature::Value::String(text.to_string()),
        Value::List(items) => open_feature::Value::Array(items.iter().map(to_value).collect::<Result<_, _>>()?),
        Value::Map(map) => open_feature::Value::Struct(to_struct(map)?),
    })
}

//! A provider for the official OpenFeature SDK.

use open_feature::{
    EvaluationContext, EvaluationError, EvaluationErrorCode, EvaluationReason, EvaluationResult, FlagMetadata,
    StructValue, async_trait,
    provider::{FeatureProvider, ProviderMetadata, ResolutionDetails},
};

use super::Flags;
use dagstack_host::{ErrorCode, Resolution, ValueKind, resolve_flag, resolve_setting};
use dagstack_values::{Error, FromValue, Map, Reason, Value, convert::mismatch};

/// Booleans are flags, with the targeting key as the customer id. Strings, numbers and structs are read from the
/// configuration by path.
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

    fn setting<T: FromValue>(&self, kind: ValueKind, path: &str) -> EvaluationResult<ResolutionDetails<T>> {
        details(resolve_setting(&self.flags.config.view(), &self.flags, kind, path).unwrap_or_else(Error::into))
    }
}

#[async_trait]
impl FeatureProvider for DagstackProvider {
    fn metadata(&self) -> &ProviderMetadata {
        &self.metadata
    }

    async fn resolve_bool_value(
        &self,
        key: &str,
        context: &EvaluationContext,
    ) -> EvaluationResult<ResolutionDetails<bool>> {
        details(resolve_flag(&self.flags, key, context.targeting_key.as_deref().unwrap_or_default()))
    }

    async fn resolve_int_value(&self, path: &str, _: &EvaluationContext) -> EvaluationResult<ResolutionDetails<i64>> {
        self.setting(ValueKind::Integer, path)
    }

    async fn resolve_float_value(&self, path: &str, _: &EvaluationContext) -> EvaluationResult<ResolutionDetails<f64>> {
        self.setting(ValueKind::Float, path)
    }

    async fn resolve_string_value(
        &self,
        path: &str,
        _: &EvaluationContext,
    ) -> EvaluationResult<ResolutionDetails<String>> {
        self.setting(ValueKind::String, path)
    }

    async fn resolve_struct_value(
        &self,
        path: &str,
        _: &EvaluationContext,
    ) -> EvaluationResult<ResolutionDetails<StructValue>> {
        let ResolutionDetails { value, variant, reason, flag_metadata } =
            self.setting::<Value>(ValueKind::Object, path)?;
        let fields = value.as_map().ok_or_else(|| mismatch("a map", &value)).and_then(to_struct);
        let mismatch = |why| failure(ErrorCode::TypeMismatch, Error::new(Reason::TypeMismatch, path, why).to_string());
        let value = fields.map_err(mismatch)?;
        Ok(ResolutionDetails { value, variant, reason, flag_metadata })
    }
}

fn details<T: FromValue>(resolution: Resolution) -> EvaluationResult<ResolutionDetails<T>> {
    if let Some((code, message)) = resolution.error {
        return Err(failure(code, message));
    }
    let reason = match resolution.reason {
        "STATIC" => EvaluationReason::Static,
        "DISABLED" => EvaluationReason::Disabled,
        "TARGETING_MATCH" => EvaluationReason::TargetingMatch,
        "DEFAULT" => EvaluationReason::Default,
        "SPLIT" => EvaluationReason::Split,
        other => EvaluationReason::Other(other.into()),
    };
    let mut metadata = FlagMetadata::default().with_value("version", resolution.version.unwrap_or(0).cast_signed());
    if let Some(rule) = resolution.flag_reason {
        metadata.add_value("reason", rule.as_str());
    }
    let value = resolution.value.as_ref().and_then(T::from_value).expect("the value is of the kind that was asked for");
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

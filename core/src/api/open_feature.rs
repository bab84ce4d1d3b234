//! A provider for the official OpenFeature SDK.

use dagstack_values::{Error, FlagReason, FromValue, Map, Reason, Value, convert::mismatch};
use open_feature::{
    EvaluationContext, EvaluationError, EvaluationErrorCode, EvaluationReason, EvaluationResult, FlagMetadata,
    StructValue, async_trait,
    provider::{FeatureProvider, ProviderMetadata, ResolutionDetails},
};

use super::Flags;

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

    fn setting<T: FromValue>(&self, path: &str) -> EvaluationResult<ResolutionDetails<T>> {
        let view = self.flags.config.view();
        let value = view.get_as(path).map_err(|error| match error.reason() {
            Reason::Missing if self.flags.enabled(path, "").is_ok() => {
                Error::new(Reason::TypeMismatch, path, "it is a flag, and so a boolean")
            }
            _ => error,
        });
        Ok(details(value.map_err(failure)?, EvaluationReason::Static, metadata(view.version())))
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
        let customer_id = context.targeting_key.as_deref().unwrap_or_default();
        let evaluation = self.flags.evaluate(key, customer_id).map_err(failure)?;
        let reason = match evaluation.reason {
            FlagReason::KillSwitch => EvaluationReason::Disabled,
            FlagReason::DenyList | FlagReason::AllowList => EvaluationReason::TargetingMatch,
            FlagReason::DefaultAnonymous | FlagReason::Default => EvaluationReason::Default,
            FlagReason::Percentage => EvaluationReason::Split,
        };
        let metadata = metadata(evaluation.version).with_value("reason", evaluation.reason.as_str());
        let variant = Some(if evaluation.value { "on" } else { "off" }.into());
        Ok(ResolutionDetails { variant, ..details(evaluation.value, reason, metadata) })
    }

    async fn resolve_int_value(&self, path: &str, _: &EvaluationContext) -> EvaluationResult<ResolutionDetails<i64>> {
        self.setting(path)
    }

    async fn resolve_float_value(&self, path: &str, _: &EvaluationContext) -> EvaluationResult<ResolutionDetails<f64>> {
        self.setting(path)
    }

    async fn resolve_string_value(
        &self,
        path: &str,
        _: &EvaluationContext,
    ) -> EvaluationResult<ResolutionDetails<String>> {
        self.setting(path)
    }

    async fn resolve_struct_value(
        &self,
        path: &str,
        _: &EvaluationContext,
    ) -> EvaluationResult<ResolutionDetails<StructValue>> {
        let ResolutionDetails { value, variant, reason, flag_metadata } = self.setting::<Value>(path)?;
        let fields = value.as_map().ok_or_else(|| mismatch("a map", &value)).and_then(to_struct);
        let value = fields.map_err(|why| failure(Error::new(Reason::TypeMismatch, path, why)))?;
        Ok(ResolutionDetails { value, variant, reason, flag_metadata })
    }
}

fn details<T>(value: T, reason: EvaluationReason, metadata: FlagMetadata) -> ResolutionDetails<T> {
    ResolutionDetails { value, variant: None, reason: Some(reason), flag_metadata: Some(metadata) }
}

fn metadata(version: u64) -> FlagMetadata {
    FlagMetadata::default().with_value("version", version.cast_signed())
}

fn failure(error: Error) -> EvaluationError {
    let code = match error.reason() {
        Reason::Missing => EvaluationErrorCode::FlagNotFound,
        Reason::TypeMismatch => EvaluationErrorCode::TypeMismatch,
        Reason::ParseError => EvaluationErrorCode::ParseError,
        _ => EvaluationErrorCode::General("GENERAL".into()),
    };
    EvaluationError { code, message: Some(error.to_string()) }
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

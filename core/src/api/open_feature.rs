//! A provider for the official OpenFeature SDK.

use open_feature::{
    EvaluationContext, EvaluationError, EvaluationErrorCode, EvaluationReason, EvaluationResult, FlagMetadata,
    StructValue, async_trait,
    provider::{FeatureProvider, ProviderMetadata, ResolutionDetails},
};

use super::Flags;
use crate::{Error, FlagReason, FromValue, Map, Reason, Value, convert::mismatch};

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
        Ok(details(view.get_as(path).map_err(failure)?, EvaluationReason::Static, metadata(view.version())))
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
        Ok(details(evaluation.value, reason, metadata))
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
        let map = value.as_map().ok_or_else(|| Error::new(Reason::TypeMismatch, path, mismatch("a map", &value)));
        Ok(ResolutionDetails { value: to_struct(map.map_err(failure)?), variant, reason, flag_metadata })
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

fn to_struct(map: &Map) -> StructValue {
    StructValue { fields: map.iter().filter_map(|(key, value)| Some((key.into(), to_value(value)?))).collect() }
}

/// The SDK has no null, so one is left out.
fn to_value(value: &Value) -> Option<open_feature::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => open_feature::Value::Bool(*flag),
        Value::Int(integer) => open_feature::Value::Int(*integer),
        Value::Float(float) => open_feature::Value::Float(*float),
        Value::String(text) => open_feature::Value::String(text.to_string()),
        Value::List(items) => open_feature::Value::Array(items.iter().filter_map(to_value).collect()),
        Value::Map(map) => open_feature::Value::Struct(to_struct(map)),
    })
}

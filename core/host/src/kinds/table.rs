//! What the list of kinds expands to.

use dagstack_engine::source::SourceSpec;
#[cfg(feature = "_remote")]
use dagstack_remote::url::{FromUrl, SourceUrl};

pub(super) type ReadOptions = fn(serde_json::Value) -> serde_json::Result<SourceSpec>;

/// How URLs name one kind.
#[cfg(feature = "_remote")]
pub(super) struct UrlForm {
    pub schemes: &'static [&'static str],
    pub aliases: &'static [&'static str],
    pub read: fn(SourceUrl<'_>) -> dagstack_values::Result<SourceSpec>,
}

#[cfg(feature = "_remote")]
impl UrlForm {
    pub const fn of<S: FromUrl>() -> Self {
        UrlForm { schemes: S::SCHEMES, aliases: S::ALIASES, read: S::from_url }
    }
}

macro_rules! kinds {
    (
        sources { $($(#[$has_source:meta])? $kind:literal => $($source_module:ident::)+{$source:ident},)* }
        secret_sources { $($(#[$has_secret:meta])? $variant:ident => $($secret_module:ident::)+{$secret:ident},)* }
        secret_layers { $($(#[$has_layer:meta])? $layer:ident,)* }
    ) => {
        /// The type of each kind's options.
        pub mod types {
            $($(#[$has_source])? pub use $($source_module::)+$source;)*
            $($(#[$has_secret])? pub use $($secret_module::)+$secret;)*
        }

        const FROM_OPTIONS: &[(&str, table::ReadOptions)] = &[
            $($(#[$has_source])? ($kind, |options| serde_json::from_value::<types::$source>(options).map(Into::into)),)*
        ];

        #[cfg(feature = "_remote")]
        const FROM_URL: &[table::UrlForm] = &[
            $($(#[$has_source])? table::UrlForm::of::<types::$source>(),)*
            $($(#[$has_layer])? table::UrlForm::of::<types::$layer>(),)*
        ];

        /// A built-in secret source, described as data.
        #[derive(Clone, Debug, serde::Deserialize)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum SecretSpec {
            $(
                $(#[$has_secret])?
                #[doc = concat!("A [`", stringify!($secret), "`](crate::", stringify!($secret), ").")]
                $variant(types::$secret),
            )*
        }

        impl TryFrom<SecretSpec> for dagstack_engine::source::SecretBackend {
            type Error = dagstack_values::Error;

            fn try_from(spec: SecretSpec) -> dagstack_values::Result<Self> {
                match spec {
                    $($(#[$has_secret])? SecretSpec::$variant(source) => source.try_into(),)*
                }
            }
        }

        $(
            $(#[$has_secret])?
            impl From<types::$secret> for AnySecretSource {
                fn from(source: types::$secret) -> Self {
                    AnySecretSource(SecretKind::BuiltIn(source.try_into()))
                }
            }
        )*
    };
}
pub(super) use kinds;

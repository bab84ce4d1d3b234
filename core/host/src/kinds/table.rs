//! What the list of kinds expands to.

#[cfg(feature = "_remote")]
use dagstack_engine::source::SourceSpec;
#[cfg(feature = "_remote")]
use dagstack_remote::url::{FromUrl, SourceUrl};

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
        secret_sources {
            $($(#[$has_secret:meta])? $secret_kind:literal => $($secret_module:ident::)+{$secret:ident} as $variant:ident,)*
        }
        secret_layers { $($(#[$has_layer:meta])? $layer:ident,)* }
    ) => {
        /// The type of each kind's options.
        pub mod types {
            $($(#[$has_source])? pub use $($source_module::)+$source;)*
            $($(#[$has_secret])? pub use $($secret_module::)+$secret;)*
        }

        /// Lets commands take every kind, and the store's. A program that can reach this holds every client.
        pub(crate) fn link_all() {
            static IS_DONE: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
            if !IS_DONE.load(std::sync::atomic::Ordering::Acquire) {
                $($(#[$has_source])? crate::clients::link_source::<types::$source>($kind);)*
                $($(#[$has_secret])? crate::clients::link_secret_source::<types::$secret>($secret_kind);)*
                #[cfg(feature = "aws")]
                crate::link_sops_kms();
                #[cfg(feature = "schema")]
                crate::link_json_schema();
                #[cfg(feature = "store")]
                crate::link_store();
                IS_DONE.store(true, std::sync::atomic::Ordering::Release);
            }
        }

        #[cfg(feature = "_remote")]
        const FROM_URL: &[table::UrlForm] = &[
            $($(#[$has_source])? table::UrlForm::of::<types::$source>(),)*
            $($(#[$has_layer])? table::UrlForm::of::<types::$layer>(),)*
        ];

        /// A built-in secret source, described as data.
        #[derive(Clone, Debug, serde::Deserialize)]
        #[serde(tag = "kind")]
        pub enum SecretSpec {
            $(
                $(#[$has_secret])?
                #[doc = concat!("A [`", stringify!($secret), "`](types::", stringify!($secret), ").")]
                #[serde(rename = $secret_kind)]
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

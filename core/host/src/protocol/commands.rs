//! The macro that makes a table of commands.

/// Declares each command once: its name, its parameters, and what it does. `?` in a body fails the command.
macro_rules! commands {
    ($commands:ident |$runner:ident| $(
        $(#[doc = $doc:literal])*
        $name:literal $variant:ident($($parameter:ident: $type:ty),* $(,)?) => $body:expr;
    )*) => {
        /// One call, with its arguments checked. An optional argument may be null, or left out at the end.
        #[allow(missing_docs, reason = "each command describes its own parameters")]
        #[allow(clippy::enum_variant_names, reason = "a variant is named as its command is")]
        pub enum $commands {
            $($(#[doc = $doc])* $variant { $($parameter: $type),* },)*
        }

        impl $commands {
            /// Checks a host's arguments for the command `name`.
            fn parse(name: &str, arguments: Vec<Argument>) -> Result<Self, CallError> {
                let arguments = &mut arguments.into_iter();
                let command = match name {
                    $($name => Self::$variant {
                        $($parameter: Parameter::take(arguments, stringify!($parameter))?),*
                    },)*
                    _ => return Err(CallError::Argument(format!("there is no command '{name}'"))),
                };
                match arguments.next() {
                    None => Ok(command),
                    Some(_) => Err(CallError::Argument(format!("'{name}' has too many arguments"))),
                }
            }

            fn begin(self, $runner: &dyn TaskRunner) -> Result<Progress, CallError> {
                Ok(match self {
                    $(Self::$variant { $($parameter),* } => $body,)*
                })
            }

            pub(crate) fn parse_and_run(name: &str, arguments: Vec<Argument>, runner: &dyn TaskRunner) -> Progress {
                let progress = Self::parse(name, arguments).and_then(|command| command.begin(runner));
                progress.unwrap_or_else(|error| Progress::Done(Err(error)))
            }
        }
    };
}
pub(crate) use commands;

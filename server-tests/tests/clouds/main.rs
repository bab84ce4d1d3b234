//! The clouds' secret managers, against moto and mocks. No test may reach a cloud or a metadata address: [`Machine`]
//! leads every endpoint to loopback, and a source that is made without it has a fixed key or token.

mod aws_credentials;
mod aws_services;
mod azure;
mod gcp;
mod machine;
mod mock;
